#include "sources/files/files.hpp"

#include <algorithm>
#include <set>

#include "sources/files/file_reader.hpp"
#include "sources/files/named_date.hpp"
#include "sources/s3/s3.hpp"
#include "sources/stamp.hpp"

namespace granary::sources {
namespace {

using project::Extract;

class Files final : public Connector {
 public:
  Files(std::filesystem::path folder, const project::Source& source, engine::Database& session)
      : folder_(std::move(folder)), source_(source), session_(session) {}

  Offer look(const Request& request) override {
    table_ = &request.table;
    wanted_.clear();
    Offer offer;
    const std::string& path = table_->file.path.value;
    store_ = path.starts_with(project::s3_scheme) ? s3_store(source_) : local_store(folder_);
    reader_.emplace(session_, *store_, source_, request);
    for (Part& part : store_->list(path)) {
      if (part.size == 0) continue;
      Found file{std::move(part)};
      const auto known = request.known.find(file.part.name);
      if (known != request.known.end()) compare(file, known->second);
      if (file.is_news && !reader_->has_content(file.part)) continue;
      if (!file.is_news && file.part.stamp != known->second.stamp) offer.touched.push_back(file.part);
      wanted_.push_back(std::move(file));
    }
    if (table_->extract == Extract::Full) {
      keep_all_or_none(request.known.size());
    } else if (table_->extract == Extract::Snapshots) {
      keep_changed_copies();
    } else {
      std::erase_if(wanted_, [](const Found& file) { return !file.is_news; });
    }
    offer.has_news = !wanted_.empty();
    return offer;
  }

  void read(Sink& sink) override { reader_->read(wanted_, sink); }

  void confirm() override {
    for (const Found& file : wanted_) store_->confirm(file.part);
  }

 private:
  void compare(Found& file, const Part& known) const {
    const std::string stamp = file.part.stamp;
    const bool starts_the_same =
        stamp == known.stamp || (file.part.size >= known.size && !known.digest.empty() &&
                                 digest_of(store_->open(file.part), known.size) == known.digest);
    if (starts_the_same && file.part.size == known.size) {
      file = {known, false};
      file.part.stamp = stamp;
    } else if (starts_the_same && table_->extract == Extract::Changes) {
      file.known_lines = known.whole_lines;
    }
  }

  void keep_all_or_none(size_t known) {
    if (wanted_.empty()) {
      throw failed(
          fmt("no file with anything in it matches {}", table_->file.path.value),
          "put it back or mend `path`, which has / between folders; if the source is retired, set `extract: none`");
    }
    if (wanted_.size() == known && std::ranges::none_of(wanted_, &Found::is_news)) wanted_.clear();
  }

  void keep_changed_copies() {
    std::set<std::optional<Instant>> changed;
    for (Found& file : wanted_) {
      if (!file.is_news) continue;
      file.part.date = date_of(file.part.name);
      changed.insert(file.part.date);
    }
    std::erase_if(wanted_, [&](const Found& file) { return !changed.contains(file.part.date); });
    std::ranges::stable_sort(wanted_, {}, [](const Found& file) { return file.part.date; });
  }

  std::optional<Instant> date_of(const std::string& name) {
    const std::optional<NamedDate> date = date_in_name(name);
    if (!date) {
      throw failed(fmt("{} has no date in its name, which a snapshot needs", name),
                   "put 2024-03-01, 20240301 or 2024-03-01T144319Z in it, or narrow `path`");
    }
    if (date->is_utc || source_.timezone.value == "UTC") return date->time;
    const sql::Expr zoned = sql::call("timezone", {sql::text(source_.timezone.value), sql::instant(date->time)});
    const engine::Rows utc = session_.query(sql::values({"utc"}, {{sql::cast(zoned, "TIMESTAMP")}}));
    return parse_instant(utc.at(0).at(0).value_or(""));
  }

  std::filesystem::path folder_;
  const project::Source& source_;
  engine::Database& session_;
  const project::SourceTable* table_ = nullptr;
  std::unique_ptr<FileStore> store_;
  std::optional<FileReader> reader_;
  std::vector<Found> wanted_;
};

}  // namespace

std::unique_ptr<Connector> connect_files(const std::filesystem::path& folder, const project::Source& source,
                                         engine::Database& session) {
  return std::make_unique<Files>(folder, source, session);
}

}  // namespace granary::sources
