#pragma once

#include "sources/postgres/client.hpp"
#include "sources/postgres/position.hpp"

// The messages of logical replication, in version 1 of pgoutput's protocol.
namespace granary::sources::postgres {

struct Cell {
  char kind = 'n';  // 'n' for NULL, 't' for text, 'u' for a value that is stored apart and unchanged
  std::string_view text;

  bool operator==(const Cell&) const = default;
};

// Empty where a message has none.
using Tuple = std::vector<Cell>;

// One message. Only the members that its kind names are set, and its texts last as long as its bytes.
struct Message {
  enum class Kind : uint8_t {
    Progress,  // `passed`, `wants_reply`
    Begin,     // `commit`, `transaction`
    Commit,    // `passed`
    Relation,  // `table`, `fields`
    Change,    // `table`; `is_insert`; `before` for a delete and some updates, and `after` but for a delete
    Truncate,  // `tables`
    Other,
  };
  Kind kind = Kind::Other;
  Lsn passed = 0;  // all that committed before it has been sent
  bool wants_reply = false;
  Commit commit;
  uint32_t transaction = 0;
  uint32_t table = 0;
  bool is_insert = false;
  std::vector<Field> fields;
  Tuple before;
  Tuple after;
  std::vector<uint32_t> tables;

  // Throws if it is malformed.
  void parse(std::string_view bytes);
};

// Tells the server that all before `received` has come, and all before `safe` is stored. 0 tells it nothing.
std::string status_message(Lsn received, Lsn safe, bool wants_reply);

}  // namespace granary::sources::postgres
