#pragma once

#include <unordered_map>

#include "sources/postgres/side_connection.hpp"

namespace granary::sources::postgres {

// The encoding of a database in which some bytes are no character. The server would fail a whole copy at such a byte,
// and its log for good, so text travels as it is stored and is converted here, by the server's own tables.
class Charset {
 public:
  static bool is_needed(const Connection& connection);

  // What a copy selects, to get this text as it is stored.
  static std::string unconverted(const std::string& text);

  Charset(const project::Source& source, std::string name);

  const std::string& name() const { return name_; }

  // Replaces `text`. False if some bytes are no character; those are then escaped.
  bool convert(std::string_view bytes, std::string& text);

 private:
  const std::string& character_of(std::string_view bytes);

  std::string name_;
  int id_;
  SideConnection aside_;                                     // the others are in the middle of a copy or a stream
  std::unordered_map<std::string, std::string> characters_;  // empty for bytes that are none
};

}  // namespace granary::sources::postgres
