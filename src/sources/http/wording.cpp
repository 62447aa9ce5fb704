#include "sources/http/wording.hpp"

#include <algorithm>
#include <cctype>
#include <span>

namespace granary::sources {
namespace {

// NoRecords, NO_RECORDS and "No records." have the same.
Names words_of(std::string_view text) {
  Names words;
  unsigned char before = ' ';
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      if (std::isalnum(before) == 0 || (std::islower(before) != 0 && std::isupper(c) != 0)) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return words;
}

// Each word stands between spaces.
std::string phrase_of(const Names& words) {
  return " " + join(words, " ") + " ";
}

bool names_trouble(std::string_view phrase) {
  return has_any(phrase, {" timeout", " timed out", " unavailable", " try again", " retry", " maintenance", " too many",
                          " rate limit", " throttl", " quota", " denied", " unauthori", " forbidden", " expired",
                          " unexpected", " connection", " internal", " busy ", " went wrong"});
}

bool is_word_for_rows(std::string_view word) {
  return is_among(word, {"data", "result", "results", "record", "records", "item", "items", "row", "rows", "entry",
                         "entries", "content", "change", "changes", "match", "matches", "page", "pages", "list"});
}

// Any plural may be the table's own, but for what a server or a caller can run out of.
bool may_name_rows(std::string_view word) {
  return is_word_for_rows(word) ||
         (word.ends_with('s') && !word.ends_with("ss") &&
          !is_among(word, {"credentials", "permissions", "privileges", "rights",    "scopes",    "tokens", "keys",
                           "credits",     "requests",    "calls",      "servers",   "hosts",     "nodes",  "shards",
                           "replicas",    "workers",     "backends",   "upstreams", "databases", "status", "errors"}));
}

// The words after "no".
bool denies_rows(std::span<const std::string> words) {
  const auto noun = std::ranges::find_if_not(words, [](const std::string& word) {
    return is_among(word, {"more", "new", "matching", "further", "additional", "other", "such"});
  });
  if (noun == words.end()) return !words.empty();
  if (!may_name_rows(*noun)) return false;
  return noun + 1 == words.end() ||
         is_among(noun[1], {"found", "available", "were", "was",    "are",       "is",       "have",
                            "has",   "to",        "for",  "in",     "on",        "at",       "with",
                            "since", "after",     "that", "match",  "matches",   "matched",  "matching",
                            "exist", "exists",    "left", "remain", "remaining", "returned", "yet"});
}

}  // namespace

bool is_among(std::string_view name, Words words) {
  return std::ranges::contains(words, name);
}

bool has_any(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

std::string bare(std::string_view name) {
  std::string letters = lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  return letters;
}

bool names_page_size(std::string_view name) {
  const std::string letters = bare(name);
  return letters.ends_with("perpage") || letters.ends_with("pagesize") ||
         is_among(letters, {"limit", "pagelimit", "pagelen", "pagelength", "maxresults", "batchsize", "take"});
}

bool says_no_more_rows(std::string_view text) {
  const Names words = words_of(text);
  const std::string phrase = phrase_of(words);
  if (names_trouble(phrase) || has_any(phrase, {" fail", " page size", " page token", " per page"})) return false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::span<const std::string> rest = std::span(words).subspan(i + 1);
    if (is_among(words[i], {"no", "zero", "0"}) && denies_rows(rest)) return true;
    const std::string after = phrase_of(Names(rest.begin(), rest.begin() + std::min<ptrdiff_t>(std::ssize(rest), 3)));
    if (may_name_rows(words[i]) && after.starts_with(" not found ")) return true;
    if (words[i] == "end" && after.starts_with(" of ") && std::ranges::any_of(rest, may_name_rows)) return true;
  }
  const bool is_beyond = has_any(phrase, {" out of range ", " out of bounds ", " beyond ", " past the ", " not exist ",
                                          " number of pages ", " total ", " last page "});
  return (is_beyond && has_any(phrase, {" page ", " offset "})) ||
         is_among(trim(phrase), {"empty", "nothing", "out of range", "empty result", "empty list", "empty page"}) ||
         has_any(phrase, {" invalid page ", " up to date ", " nothing found ", " nothing new ", " nothing more ",
                          " nothing to ", " nothing changed ", " nothing left "});
}

bool is_harmless(std::string_view text) {
  const std::string words = lower(trim(text));
  return is_among(words, {"", "0", "200", "204", "false", "ok", "none", "null", "done", "complete", "completed"}) ||
         is_among(bare(words), {"noerror", "noerrors"}) || says_no_more_rows(text) ||
         (words.contains("success") && !has_any(words, {"unsuccess", "not", "partial"}));
}

bool is_alarming(std::string_view text) {
  const std::string phrase = phrase_of(words_of(text));
  return !is_harmless(text) && (names_trouble(phrase) || has_any(phrase, {"error", "fail", "exceeded", "invalid"}));
}

}  // namespace granary::sources
