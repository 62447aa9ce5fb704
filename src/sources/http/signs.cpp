#include "sources/http/signs.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/number.hpp"
#include "clients/http/link_header.hpp"
#include "sources/files/json_path.hpp"
#include "sources/http/wording.hpp"

namespace granary::sources {
namespace {

using Kind = Value::Kind;

// In Memory, each word is a digest of a verdict's path, a colon, and a digest of its value or else `varies`.
const std::string usual_verdicts = "http.verdicts";
const std::string varies = "*";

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

bool says_something(const Value& value) {
  if (value.kind == Kind::List) return !value.items.empty();
  return value.kind == Kind::Object ? std::ranges::any_of(value.items, says_something) : !is_harmless(value.text);
}

bool is_message(std::string_view name) {
  return is_among(name, {"message", "msg", "detail", "reason", "note", "information"});
}

bool is_status(std::string_view name) {
  return is_among(name, {"status", "statuscode", "code", "result", "resultcode", "responsecode", "retcode", "ret"});
}

bool is_flag_of_success(std::string_view name) {
  return is_among(name, {"ok", "success"});
}

// Beside rows too, this says that they may not be all. A number of `errors` there is data, as in a report on tests.
bool is_failure(const Member& member) {
  if (is_flag_of_success(member.name)) return flag_in(*member.value) == false;
  if (member.name == "timedout") return flag_in(*member.value) == true;
  const bool is_list = member.name == "errors" && !parse_number<double>(member.value->text);
  return (is_list || member.name == "error") && says_something(*member.value);
}

// Beside rows, this may be about something else.
bool hints_at_failure(const Member& member) {
  const Value& value = *member.value;
  if (is_among(member.name, {"errors", "errorcode", "errcode", "errormessage", "errormessages", "errormsg", "errmsg",
                             "errortype", "errordescription", "fault", "exception", "retryafter"})) {
    return says_something(value);
  }
  if (is_status(member.name)) {
    const int status = parse_number<int>(value.text).value_or(0);
    return (status >= 400 && status < 600) || (value.kind != Kind::Object && is_alarming(value.text));
  }
  return is_failure(member) || (is_message(member.name) && is_alarming(value.text));
}

bool is_verdict(const Member& member) {
  const bool is_plain = member.value->kind == Kind::Spelled || member.value->kind == Kind::Quoted;
  return is_plain && (is_status(member.name) || is_message(member.name));
}

// A message may count the rows.
std::string digest_of_verdict(const Member& member) {
  std::string text = member.value->text;
  if (is_message(member.name)) std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  return digest(text);
}

std::map<std::string, std::string> verdicts_in(const std::string& remembered) {
  std::map<std::string, std::string> verdicts;
  for (const auto each : std::views::split(remembered, ' ')) {
    const std::string word(each.begin(), each.end());
    verdicts[word.substr(0, word.find(':'))] = word.substr(word.find(':') + 1);
  }
  return verdicts;
}

bool explains_no_rows(const std::vector<Member>& members) {
  return std::ranges::any_of(members, [](const Member& member) {
    const bool is_text = is_verdict(member) || (member.name.starts_with("err") && member.value->items.empty());
    return is_text && says_no_more_rows(member.value->text);
  });
}

// Some APIs call it a failure to have no rows. Then this says no more than that.
bool may_mean_no_rows(const Member& member) {
  const int status = parse_number<int>(member.value->text).value_or(0);
  if (status == 401 || status == 403 || status == 429 || (status >= 500 && status < 600)) return false;
  return is_flag_of_success(member.name) || is_status(member.name) || member.name.ends_with("code") ||
         (member.name == "error" && flag_in(*member.value));
}

bool is_flag_of_more(std::string_view name) {
  return is_among(name, {"more", "hasmore", "hasnext", "hasnextpage", "hasmorepages", "hasmoreresults", "hasmoreitems",
                         "moreresults", "morerecords", "moreavailable"});
}

const std::string& link_in(const Value& value) {
  return value.kind == Kind::Object ? follow_path(value, "href").value->text : value.text;
}

bool is_link_elsewhere(const std::string& link) {
  const std::string text = lower(link);
  if (!has_any(text, {"/", "?"}) || has_any(text, {"page", "offset", "cursor", "token", "after", "skip", "start"})) {
    return false;
  }
  if (text.contains('?')) return has_any(text, {"?date=", "&date=", "?day=", "&day="});
  return (text.starts_with('/') || text.starts_with("http")) && !text.ends_with("/2");  // that may be a second page
}

// Whether it leads to a next page. None if it is no such member.
std::optional<bool> leads_on(const Member& member) {
  const Value& value = *member.value;
  if (!is_among(member.name, {"next", "nextpage", "nexturl", "nextlink", "nextpageurl", "nextcursor", "nexttoken",
                              "nextpagetoken", "nextoffset", "odatanextlink", "continuationtoken"})) {
    return std::nullopt;
  }
  const std::string& text = link_in(value);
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

// A `count` may be that of the page's own rows, or of those that were asked for.
bool is_total(const Member& member, int64_t number, const Page& page, int64_t rows) {
  if (member.name == "count") {
    return (number != std::ssize(page.rows) || rows == 0) && page.url.parameter("count") != member.value->text;
  }
  return is_among(member.name, {"total", "totalcount", "totalresults", "totalitems", "totalelements", "totalrecords",
                                "totalsize", "odatacount"});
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
  const bool is_explained = page.rows.empty() && explains_no_rows(members);
  for (const Member& member : members) {
    if (path_below(records, member.path) || (is_explained && may_mean_no_rows(member))) continue;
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

void remember_verdicts(const Page& page, std::string_view records, Memory& memory) {
  auto verdicts = verdicts_in(memory[usual_verdicts]);
  for (const Member& member : members_about_page(page.envelope, records)) {
    if (!is_verdict(member)) continue;
    const std::string value = digest_of_verdict(member);
    std::string& usual = verdicts.try_emplace(digest(member.path), value).first->second;
    if (usual != value) usual = varies;
  }
  Names words{"rows:seen"};  // pages may have had no verdict at all
  verdicts.erase("rows");
  for (const auto& [path, value] : verdicts) words.push_back(fmt("{}:{}", path, value));
  memory[usual_verdicts] = join(words, " ");
}

std::optional<std::string> unusual_verdict(const Page& page, std::string_view records, const Memory& memory) {
  const std::vector<Member> members = members_about_page(page.envelope, records);
  if (!memory.contains(usual_verdicts) || explains_no_rows(members)) return std::nullopt;
  auto verdicts = verdicts_in(memory.at(usual_verdicts));
  for (const Member& member : members) {
    if (!is_verdict(member) || is_harmless(member.value->text)) continue;
    const std::string& usual = verdicts[digest(member.path)];
    if (usual != varies && usual != digest_of_verdict(member)) return member.path;
  }
  return std::nullopt;
}

bool may_be_past_the_end(const HttpResponse& refusal) {
  const std::string words = lower(refusal.body);
  const bool is_json = trim(words).starts_with('{');
  if (refusal.status == 416 || (refusal.status == 404 && !is_json)) return true;
  // Some APIs refuse to go deeper than so many rows.
  if (has_any(words, {"window", "limited", "maximum", "too deep", "only the first", "at most", " plan", "upgrade"})) {
    return false;
  }
  if (std::ranges::none_of(words, [](unsigned char c) { return std::isalpha(c) != 0; })) return true;
  if (says_no_more_rows(refusal.body) || has_any(words, {"no more", "out of range"})) return true;
  return refusal.status == 404 && (has_any(bare(words), {"notfound", "noresult"}) || !is_alarming(words));
}

Outlook outlook_of(const Page& page, std::string_view records, int64_t pages, int64_t rows) {
  Outlook outlook;
  std::string flag;
  std::string link = link_target(page.answer.response.header("link"), "next").empty() ? "" : "the Link header";
  std::vector<Value> headers;
  std::vector<Member> members = with_headers(members_about_page(page.envelope, records), page.answer.response, headers);
  std::ranges::stable_partition(members, [](const Member& member) { return member.name != "count"; });
  for (const Member& member : members) {
    const std::string shown = fmt("`{}`", member.path);
    const auto note = [&](std::optional<bool> more, std::string& sign) {
      if (more == true && sign.empty()) sign = shown;
      outlook.is_last = outlook.is_last || more == false;
    };
    if (is_flag_of_more(member.name)) {
      note(flag_in(*member.value), flag);
      outlook.denies_more = outlook.denies_more || flag_in(*member.value) == false;
    }
    note(leads_on(member), link);
    if (link == shown) outlook.leads_elsewhere = is_link_elsewhere(link_in(*member.value));
    const std::optional<int64_t> number = parse_number<int64_t>(member.value->text);
    if (!number) continue;
    if (names_page_size(member.name)) outlook.is_short = *number > std::ssize(page.rows);
    if (is_among(member.name, {"pages", "totalpages", "lastpage", "numpages"}) ||
        (member.name == "pagecount" && *number != std::ssize(page.rows))) {
      outlook.pages = number;
      note(*number > pages, outlook.more_pages);
    }
    if (outlook.total || !is_total(member, *number, page, rows)) continue;
    outlook.total = number;
    if (*number >= rows) note(*number > rows, outlook.more_rows);
  }
  const std::string& count = outlook.more_pages.empty() ? outlook.more_rows : outlook.more_pages;
  outlook.is_flag = !flag.empty();
  outlook.is_last = outlook.is_last && !outlook.is_flag;
  if (outlook.is_last) return outlook;
  outlook.is_certain = outlook.is_flag || !link.empty();
  outlook.more = outlook.is_flag ? flag : outlook.is_certain ? link : count;
  return outlook;
}

std::optional<std::string> near_path(const Value& envelope, std::string_view path,
                                     const std::function<bool(const std::string&)>& fits) {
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
    if (is_misspelt) return member.path;
    if (is_longer_or_shorter && has_value && (!fits || leads_on(member) == true || fits(link_in(*member.value)))) {
      return member.path;
    }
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
