#include "sources/http/signs.hpp"

#include <algorithm>
#include <cctype>

#include "base/number.hpp"
#include "http/link_header.hpp"
#include "sources/files/json_path.hpp"

namespace granary::sources {
namespace {

using Kind = Value::Kind;
using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Words words) {
  return std::ranges::contains(words, name);
}

bool has_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

// hasMore, has_more and has-more are one name.
std::string bare(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  return letters;
}

struct Member {
  std::string path;
  std::string name;  // bare
  const Value* value = nullptr;
};

// At any depth, but not within lists, and the outer ones first.
std::vector<Member> members_of(const Value& envelope) {
  std::vector<Member> members{{.value = &envelope}};
  for (size_t i = 0; i < members.size(); ++i) {
    const Member parent = members[i];
    if (parent.value->kind != Kind::Object) continue;
    for (const Value& item : parent.value->items) {
      members.push_back({i == 0 ? item.name : parent.path + "." + item.name, bare(item.name), &item});
    }
  }
  members.erase(members.begin());
  return members;
}

// Without those that describe something else, such as the query or another list.
std::vector<Member> members_about_page(const Value& envelope, std::string_view records) {
  std::vector<Member> members = members_of(envelope);
  std::erase_if(members, [&](const Member& member) {
    if (member.path == member.value->name) return false;
    const std::string parent = member.path.substr(0, member.path.size() - member.value->name.size() - 1);
    return !path_below(records, parent) &&
           !has_any(lower(parent), {"pag", "meta", "link", "info", "cursor", "status", "response", "header"});
  });
  return members;
}

bool is_harmless(const std::string& text) {
  const std::string words = lower(trim(text));
  const bool says_none = words.starts_with("no ") && has_any(words, {"more", "data", "result", "record", "item", "row",
                                                                     "new", "entr", "error", "change", "found"});
  return says_none || is_among(words, {"", "0", "200", "false", "ok", "none", "null", "done", "empty"}) ||
         (words.contains("success") && !has_any(words, {"unsuccess", "not"})) ||
         has_any(words, {"nothing", "invalid page", "out of range", "up to date", "end of "});
}

bool says_something(const Value& value) {
  if (value.kind == Kind::List) return !value.items.empty();
  return value.kind == Kind::Object ? std::ranges::any_of(value.items, says_something) : !is_harmless(value.text);
}

bool is_alarming(const std::string& text) {
  return !is_harmless(text) && has_any(lower(text), {"error", "fail", "rate limit", "exceeded", "denied", "unauthori",
                                                     "forbidden", "invalid", "expired", "timeout", "timed out",
                                                     "unavailable", "try again", "maintenance", "too many"});
}

bool is_message(std::string_view name) {
  return is_among(name, {"message", "msg", "detail", "reason", "note", "information"});
}

// Beside rows too, this says that they may not be all.
bool is_failure(const Member& member) {
  if (is_among(member.name, {"ok", "success"})) return flag_in(*member.value) == false;
  return is_among(member.name, {"error", "errors"}) && says_something(*member.value);
}

// Beside rows, this may be about something else.
bool hints_at_failure(const Member& member) {
  const Value& value = *member.value;
  if (is_among(member.name, {"errorcode", "errcode", "errormessage", "errormessages", "errormsg", "errmsg", "errortype",
                             "errordescription", "fault", "exception"})) {
    return says_something(value);
  }
  if (is_among(member.name, {"status", "statuscode", "code", "result"})) {
    const int status = parse_number<int>(value.text).value_or(0);
    return (status >= 400 && status < 600) || is_alarming(value.text);
  }
  return is_failure(member) || (is_message(member.name) && is_alarming(value.text));
}

bool is_flag_of_more(std::string_view name) {
  return is_among(name, {"more", "hasmore", "hasnext", "hasnextpage", "hasmorepages", "hasmoreresults", "hasmoreitems",
                         "moreresults", "morerecords", "moreavailable"});
}

// Whether it leads to a next page. None if it is no such member.
std::optional<bool> leads_on(const Member& member) {
  const Value& value = *member.value;
  if (!is_among(member.name, {"next", "nextpage", "nexturl", "nextlink", "nextpageurl", "nextcursor", "nexttoken",
                              "nextpagetoken", "nextoffset", "odatanextlink", "continuationtoken"})) {
    return std::nullopt;
  }
  const std::string& text = value.kind == Kind::Object ? follow_path(value, "href").value->text : value.text;
  if (is_among(text, {"", "0", "-1", "false"})) return value.items.empty() ? std::optional(false) : std::nullopt;
  // A bare `next` may as well be a date.
  return member.name != "next" || !parse_instant(text) ? std::optional(true) : std::nullopt;
}

std::vector<Member> with_headers(std::vector<Member> members, const HttpResponse& response,
                                 std::vector<Value>& values) {
  values.reserve(response.headers.size());
  for (const auto& [header, text] : response.headers) {
    const bool is_range = header == "content-range" && !text.starts_with("bytes");
    if (!is_range && !(header.starts_with("x-") && header.contains("total"))) continue;
    values.push_back({Kind::Spelled, text.substr(text.find('/') + 1)});
    members.push_back({header, is_range ? "total" : bare(header.substr(header.find("total"))), &values.back()});
  }
  return members;
}

}  // namespace

std::optional<bool> flag_in(const Value& value) {
  const std::string word = lower(value.text);
  if (is_among(word, {"true", "1", "yes"})) return true;
  return is_among(word, {"false", "0", "no"}) ? std::optional(false) : std::nullopt;
}

std::optional<std::string> reported_failure(const Page& page, std::string_view records, const Value* usual) {
  const std::vector<Member> members = members_about_page(page.envelope, records);
  const auto is_outer = [](const Member& member) { return member.path == member.value->name; };
  const bool is_own_row = page.holds == Page::Holds::OneObject && records.empty();
  if (is_own_row) {
    // The row may have a column called `error`, but then it has others too.
    const auto is_data = [&](const Member& member) {
      return is_outer(member) && !hints_at_failure(member) && !is_message(member.name) &&
             !is_among(member.name, {"status", "code", "data", "requestid"});
    };
    if (std::ranges::any_of(members, is_data)) return std::nullopt;
  }
  const bool has_rows = !page.rows.empty() && !is_own_row;
  for (const Member& member : members) {
    if (path_below(records, member.path)) continue;
    const PathEnd before = usual == nullptr ? PathEnd{.rest = member.path} : follow_path(*usual, member.path);
    const bool is_new = !before.rest.empty();
    const bool is_as_usual = !is_new && member.value->items.empty() && before.value->text == member.value->text;
    if (has_rows ? is_outer(member) && is_failure(member) : !is_as_usual && hints_at_failure(member))
      return member.path;
    if (page.holds == Page::Holds::NoList && is_new && is_message(member.name) && says_something(*member.value)) {
      return member.path;
    }
  }
  return std::nullopt;
}

bool may_be_past_the_end(const HttpResponse& refusal) {
  const std::string words = lower(refusal.body);
  const bool is_json = trim(words).starts_with('{');
  if (refusal.status == 416 || (refusal.status == 404 && !is_json)) return true;
  // Some APIs refuse to go deeper than so many rows.
  if (has_any(words, {"window", "limited", "maximum", "too deep", "only the first"})) return false;
  if (std::ranges::none_of(words, [](unsigned char c) { return std::isalpha(c) != 0; })) return true;
  if (has_any(words, {"page", "offset", "range", "no more"})) return true;
  return refusal.status == 404 && (has_any(bare(words), {"notfound", "noresult"}) || !words.contains("error"));
}

Outlook outlook_of(const Page& page, std::string_view records, int64_t pages, int64_t rows) {
  Outlook outlook;
  std::string flag;
  std::string link = link_target(page.answer.response.header("link"), "next").empty() ? "" : "the Link header";
  std::string count;
  std::vector<Value> headers;
  for (const Member& member : with_headers(members_about_page(page.envelope, records), page.answer.response, headers)) {
    const std::string shown = fmt("`{}`", member.path);
    const auto note = [&](std::optional<bool> more, std::string& sign) {
      if (more == true && sign.empty()) sign = shown;
      outlook.is_last = outlook.is_last || more == false;
    };
    if (is_flag_of_more(member.name)) note(flag_in(*member.value), flag);
    note(leads_on(member), link);
    const std::optional<int64_t> number = parse_number<int64_t>(member.value->text);
    if (!number) continue;
    if (is_among(member.name, {"pages", "totalpages", "pagecount", "lastpage", "numpages"}))
      note(*number > pages, count);
    // A `count` may be that of the page's own rows.
    const bool is_total = is_among(member.name, {"total", "totalcount", "totalresults", "totalitems", "totalelements",
                                                 "totalrecords", "totalsize", "odatacount"}) ||
                          (member.name == "count" && (*number != std::ssize(page.rows) || rows == 0));
    if (!is_total || outlook.total) continue;
    outlook.total = number;
    if (*number >= rows) note(*number > rows, count);
  }
  outlook.is_flag = !flag.empty();
  outlook.is_last = outlook.is_last && !outlook.is_flag;
  if (outlook.is_last) return outlook;
  outlook.is_certain = outlook.is_flag || !link.empty();
  outlook.more = outlook.is_flag ? flag : outlook.is_certain ? link : count;
  return outlook;
}

std::optional<std::string> near_path(const Value& envelope, std::string_view path) {
  const std::string wanted = bare(path.substr(path.rfind('.') + 1));
  const Words others{"prev", "before", "start", "first", "last", "self", "current", "sync", "delta"};
  for (const Member& member : members_of(envelope)) {
    if (path_below(path, member.path) || member.path.starts_with(std::string(path) + ".")) continue;
    if (member.name == wanted || bare(member.path) == bare(path)) return member.path;
    if (member.name.empty() || (has_any(member.name, others) && !has_any(wanted, others))) continue;
    const bool is_misspelt = std::abs(std::ssize(member.name) - std::ssize(wanted)) <= 2 &&
                             wanted.starts_with(member.name[0]) && wanted != member.name + "s" &&
                             nearest(wanted, {member.name});
    // `next` for next_cursor, or next_cursor for `cursor`.
    const bool is_longer_or_shorter =
        member.name.contains(wanted) || (wanted.ends_with(member.name) && is_among(member.name, {"cursor", "token"}));
    const bool has_value = !member.value->text.empty() && !flag_in(*member.value);
    if (is_misspelt || (is_longer_or_shorter && has_value)) return member.path;
  }
  return std::nullopt;
}

std::optional<std::string> other_rows(const Value& envelope) {
  const auto is_rows = [](const Value& value) {
    return value.kind == Kind::List && !value.items.empty() && value.items[0].kind == Kind::Object;
  };
  if (is_rows(envelope)) return "";
  for (const Member& member : members_of(envelope)) {
    if (is_rows(*member.value) && !is_among(member.name, {"links", "warnings", "messages"})) return member.path;
  }
  return std::nullopt;
}

}  // namespace granary::sources
