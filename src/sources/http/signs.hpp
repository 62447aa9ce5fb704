#pragma once

#include <functional>

#include "sources/http/page.hpp"

// What a page says of itself, under the names that APIs commonly use. Signs never lead to a page. They only tell a last
// page from one that merely looks like it.
namespace granary::sources {

// The member by which an answer reports a failure. `usual` is the envelope of a page that had rows, if one has.
std::optional<std::string> reported_failure(const Page& page, std::string_view records, const Value* usual);

// Remembers digests of the statuses, codes and messages that stand beside a page's rows.
void remember_verdicts(const Page& page, std::string_view records, Memory& memory);

// For a page with no rows: a status, code or message that pages with rows didn't have, and that isn't harmless.
std::optional<std::string> unusual_verdict(const Page& page, std::string_view records, const Memory& memory);

// Whether the words of a refusal, if it has any, fit a page past the last.
bool may_be_past_the_end(const HttpResponse& refusal);

struct Outlook {
  std::string more;         // what says that more rows follow; empty if nothing does
  bool is_certain = false;  // that is a flag or a link, and not a count, which may be of something else
  bool is_flag = false;
  bool is_last = false;          // something says that none follow
  bool denies_more = false;      // a flag does
  bool is_short = false;         // it has fewer rows than it says that a page holds
  bool leads_elsewhere = false;  // its link is to another resource, such as the next day's
  std::string more_pages;        // what counts more pages than these
  std::string more_rows;         // and more rows
  std::optional<int64_t> pages;
  std::optional<int64_t> total;
};

// `pages` and `rows` count this page and those before it.
Outlook outlook_of(const Page& page, std::string_view records, int64_t pages, int64_t rows);

// For a path that the page lacks, one that it has and that was probably meant. A name that is only longer or shorter
// counts if it is a usual one for the way to the next page, or if its value `fits`.
std::optional<std::string> near_path(const Value& envelope, std::string_view path,
                                     const std::function<bool(const std::string&)>& fits = {});

// The path of a list of objects that could be the rows.
std::optional<std::string> other_rows(const Value& envelope);

// True or false, however it is spelled.
std::optional<bool> flag_in(const Value& value);

}  // namespace granary::sources
