#pragma once

#include <set>

#include "sources/http/signs.hpp"

namespace granary::sources {

// In Memory: what links a table that has no `paginate` to something that may be more of it.
inline const std::string unfollowed_link = "http.unfollowed_link";

// Goes once from a table's first page to its last, as its `paginate` says. It throws rather than end at a page that
// only looks like the last.
class Pager {
 public:
  // With `may_lack_list`, a first page with no list is taken to have no rows.
  Pager(const Api& api, Pages& pages, const Request& request, bool may_lack_list);

  // Null after the last.
  const Page* next();

  // Of that page: whether it was asked to start with the last row of the one before, and what it says of the rest.
  bool overlaps() const { return overlaps_; }
  const Outlook& outlook() const { return outlook_; }

  // Whether the pages so far are found by counting, so that rows slide between them as others come and go.
  bool counts() const { return counts_; }

  // Throws if a page reports a failure. Past the end, any status or message that is not alarming may be about that.
  void require_sound(const Page& page, bool is_past_end) const;

 private:
  Page fetch();
  void require_list(const Page& page) const;
  void require_end(const Page& page, const Outlook& before, const std::string& promised);
  std::string broken_promise(const Page& page, const Outlook& before, const std::string& promised);
  bool leads_to_other_rows(const Page& page, const std::string& value);
  Outlook outlook_for(const Page& page) const;
  int64_t page_number() const;
  bool is_repeated(const Page& page);
  const Value* value_at(const Page& page, const std::string& path, std::string_view setting);
  std::optional<bool> says_more(const Page& page);
  std::optional<Url> next_url(const Page& page);
  std::optional<Url> next_counted(const Page& page, std::optional<bool> more);
  std::optional<Url> next_linked(const Page& page, std::optional<bool> more);
  Url first_page_with(const std::string& value) const;
  bool is_numbered() const;
  bool was_short() const { return page_ && page_->rows.size() < longest_; }

  const Api& api_;
  Pages& pages_;
  const project::SourceTable& table_;
  const project::Pagination& paginate_;
  Memory& memory_;
  bool may_lack_list_;

  std::optional<Url> url_;    // of the page to read next
  std::optional<Page> page_;  // the last that was read
  Outlook outlook_;
  std::string promise_;  // the setting by which that page said that more follow
  int64_t first_ = 0;    // the first page's number, or its offset
  int64_t pages_read_ = 0;
  int64_t rows_read_ = 0;
  size_t longest_ = 0;
  int empty_pages_ = 0;  // in a row
  bool counts_ = true;
  bool overlaps_ = false;
  bool will_overlap_ = false;
  std::optional<bool> can_overlap_;
  std::set<std::string> urls_;  // digests
  std::set<size_t> contents_;
};

}  // namespace granary::sources
