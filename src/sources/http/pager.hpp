#pragma once

#include <set>

#include "sources/files/json.hpp"
#include "sources/http/api.hpp"

namespace granary::sources {

// Goes from page to page as a table's `paginate` says.
class Pager {
 public:
  Pager(const Api& api, const project::Pagination& paginate);

  // Of the page to read now. None after the last.
  const std::optional<Url>& url() const { return url_; }

  // Moves on from the page that was read. Throws if the pages would never end.
  void turn(const Api::Answer& answer, const JsonPage& page);

 private:
  std::optional<Url> next_url(const Api::Answer& answer, const JsonPage& page);
  Url first_page_with(const std::string& value) const;

  const Api& api_;
  const project::Pagination& paginate_;
  std::optional<Url> url_;
  int64_t number_ = 0;          // the page's, or its offset
  int empty_pages_ = 0;         // in a row
  std::set<std::string> urls_;  // digests
  std::set<size_t> contents_;
};

}  // namespace granary::sources
