#include "sources/http/http.hpp"

#include "sources/http/pager.hpp"
#include "sources/timeout.hpp"

namespace granary::sources {
namespace {

constexpr long no_content = 204;

// All the pages of a table are one part. It goes by the table's name, since any piece of its address may be secret.
class Http final : public Connector {
 public:
  explicit Http(const project::Source& source) : source_(source), client_(patience_of(source)) {}

  Offer look(const Request& request) override {
    table_ = &request.table;
    api_.emplace(client_, source_, request);
    return {.has_news = true};
  }

  void read(Sink& sink) override {
    const Part part{.name = table_->name.name};
    const project::Pagination& paginate = table_->http.paginate;
    const bool is_paged = paginate.style != project::Pagination::Style::None;
    JsonPages pages(table_->file, paginate.path, sink);
    Pager pager(*api_, paginate);
    sink.begin(part, 0);
    for (int64_t number = 1; pager.url() && !sink.satisfied(); ++number) {
      const std::string subject = is_paged ? fmt("page {} of {}", number, part.name) : part.name;
      const Api::Answer answer = api_->get(*pager.url(), subject);
      JsonPage page;
      if (answer.response.status != no_content) {
        TextStream text(std::span(answer.response.body), subject, table_->file.encoding.value_or(Text{"UTF-8"}));
        page = pages.read(text);
      }
      if (is_paged && page.is_one_object) {
        throw request_failed(answer.request, "it is one object, not a list of rows",
                             "set `records` to the path of the list in it");
      }
      if (!sink.satisfied()) pager.turn(answer, page);
    }
    sink.end(part);
  }

  void confirm() override {}  // an API has no way to tell

 private:
  const project::Source& source_;
  HttpClient client_;
  const project::SourceTable* table_ = nullptr;
  std::optional<Api> api_;
};

}  // namespace

std::unique_ptr<Connector> connect_http(const project::Source& source) {
  return std::make_unique<Http>(source);
}

}  // namespace granary::sources
