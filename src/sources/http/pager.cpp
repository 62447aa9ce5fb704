#include "sources/http/pager.hpp"

#include <charconv>
#include <regex>

namespace granary::sources {
namespace {

using Style = project::Pagination::Style;

constexpr int most_empty_pages = 1000;

// In `<a>; rel="prev", <b>; rel="next"`, b. Empty if there is none.
std::string next_link(std::string_view header) {
  static const std::regex is_next(R"(;\s*rel\s*=\s*("([^"]*\s)?next(\s[^"]*)?"|next\s*([;,]|$)))", std::regex::icase);
  constexpr size_t longest_attributes = 1000;  // the matcher recurses on each character
  for (size_t open = header.find('<'); open != std::string_view::npos;) {
    const size_t close = header.find('>', open);
    if (close == std::string_view::npos) break;
    const size_t following = header.find('<', close);
    const std::string_view attributes = header.substr(close, std::min(following - close, longest_attributes));
    if (std::regex_search(attributes.begin(), attributes.end(), is_next)) {
      return std::string(header.substr(open + 1, close - open - 1));
    }
    open = following;
  }
  return {};
}

}  // namespace

Pager::Pager(const Api& api, const project::Pagination& paginate)
    : api_(api), paginate_(paginate), url_(api.first_page()) {
  if (paginate.style != Style::Page && paginate.style != Style::Offset) return;
  const std::string first = url_->parameter(paginate.parameter).value_or(paginate.style == Style::Page ? "1" : "0");
  int number = 0;
  const auto [end, error] = std::from_chars(first.data(), first.data() + first.size(), number);
  if (error != std::errc() || *end != '\0') {
    throw failed(fmt("the parameter '{}' counts the pages, but starts at no whole number", paginate.parameter),
                 "mend it in `params`, or leave it out");
  }
  number_ = number;
  url_ = first_page_with(first);
}

void Pager::turn(const Api::Answer& answer, const JsonPage& page) {
  const auto endless = [&](const std::string& cause) {
    return request_failed(answer.request, cause + ", so the pages would never end",
                          "check `paginate` against the API's manual");
  };
  if (page.rows > 0 && !contents_.insert(page.hash).second) throw endless("it has the same rows as an earlier page");
  empty_pages_ = page.rows > 0 ? 0 : empty_pages_ + 1;
  if (empty_pages_ > most_empty_pages) throw endless(fmt("it follows {} pages with no rows", most_empty_pages));
  const std::string current = digest(url_->text());
  urls_.insert(current);
  url_ = next_url(answer, page);
  if (!url_ || !urls_.contains(digest(url_->text()))) return;
  // A feed ends in an empty page that leads to itself, to be asked again later.
  if (page.rows > 0 || digest(url_->text()) != current) throw endless("it leads to a page that was read already");
  url_.reset();
}

std::optional<Url> Pager::next_url(const Api::Answer& answer, const JsonPage& page) {
  if (paginate_.style == Style::None) return std::nullopt;
  if (paginate_.style == Style::Page || paginate_.style == Style::Offset) {
    if (page.rows == 0) return std::nullopt;
    number_ += paginate_.style == Style::Page ? 1 : page.rows;
    return first_page_with(std::to_string(number_));
  }
  const std::string next = paginate_.style == Style::Link ? next_link(answer.response.header("link")) : page.next;
  if (next.empty()) return std::nullopt;
  return paginate_.style == Style::Cursor ? first_page_with(next) : api_.follow(answer.request, next);
}

Url Pager::first_page_with(const std::string& value) const {
  Url url = api_.first_page();
  url.set_parameter(paginate_.parameter, value);
  return url;
}

}  // namespace granary::sources
