#include "sources/postgres/charset.hpp"

#include <libpq-fe.h>

#include "base/encoding.hpp"
#include "sources/database_rows.hpp"

namespace granary::sources::postgres {
namespace {

// It declares nothing, and its text is taken to be UTF-8.
const std::string undeclared = "SQL_ASCII";

}  // namespace

bool Charset::is_needed(const Connection& connection) {
  return !contains({"UTF8", "LATIN1"}, connection.encoding());
}

std::string Charset::unconverted(const std::string& text) {
  return fmt("convert_to(({})::text, '{}')", text, undeclared);
}

Charset::Charset(const project::Source& source, std::string name)
    : name_(std::move(name)), id_(pg_char_to_encoding(name_.c_str())), aside_(source) {}

bool Charset::convert(std::string_view bytes, std::string& text) {
  if (name_ == undeclared ? is_utf8(bytes) : is_ascii(bytes)) {
    text = bytes;
    return true;
  }
  text.clear();
  bool is_whole = true;
  std::string escaped;
  while (!bytes.empty()) {
    const std::string_view one = bytes.substr(0, static_cast<size_t>(PQmblen(&bytes.front(), id_)));
    bytes.remove_prefix(one.size());
    const std::string_view character = is_ascii(one) ? one : character_of(one);
    if (character.empty()) spell_bytes(one, escaped);
    text += character.empty() ? escaped : character;
    is_whole = is_whole && !character.empty();
  }
  return is_whole;
}

const std::string& Charset::character_of(std::string_view bytes) {
  const std::string key(bytes);
  if (name_ == undeclared || characters_.contains(key)) return characters_[key];
  std::string escaped;
  spell_bytes(bytes, escaped);
  try {
    return characters_[key] = aside_.run(fmt("SELECT E'{}'", escaped)).at(0)[0];
  } catch (const Refusal& refusal) {
    const std::string data_exception = "22";
    if (!refusal.code().starts_with(data_exception)) throw;
    return characters_[key];
  }
}

}  // namespace granary::sources::postgres
