#include "sources/postgres/pgoutput.hpp"

#include "sources/postgres/bytes.hpp"

namespace granary::sources::postgres {
namespace {

void take_tuple(Bytes& bytes, Tuple& tuple) {
  tuple.resize(bytes.number<uint16_t>());
  for (Cell& cell : tuple) {
    cell = {bytes.letter()};
    if (cell.kind == 't') cell.text = bytes.take(bytes.number<uint32_t>());
    if (cell.kind != 't' && cell.kind != 'n' && cell.kind != 'u') refuse_message();
  }
}

void take_fields(Bytes& bytes, std::vector<Field>& fields) {
  bytes.name();    // its schema
  bytes.name();    // its name
  bytes.letter();  // its replica identity
  fields.resize(bytes.number<uint16_t>());
  for (Field& field : fields) {
    bytes.letter();  // whether it is part of that
    field = {std::string(bytes.name()), bytes.number<uint32_t>(), bytes.number<int32_t>()};
  }
}

}  // namespace

void Message::parse(std::string_view bytes) {
  Bytes rest(bytes);
  if (rest.letter() == 'k') {
    kind = Kind::Progress;
    passed = rest.number<Lsn>();
    rest.number<int64_t>();  // when it was sent
    wants_reply = rest.letter() != 0;
    return;
  }
  // Its own place in the log and that time, which say nothing of the order of commits.
  rest.take((2 * sizeof(Lsn)) + sizeof(int64_t));
  switch (const char letter = rest.letter()) {
    case 'B':
      kind = Kind::Begin;
      commit = {rest.number<Lsn>(), rest.number<int64_t>()};
      transaction = rest.number<uint32_t>();
      return;
    case 'C':
      kind = Kind::Commit;
      rest.take(1 + sizeof(Lsn));
      passed = rest.number<Lsn>();
      return;
    case 'R':
      kind = Kind::Relation;
      table = rest.number<uint32_t>();
      take_fields(rest, fields);
      return;
    case 'I':
    case 'U':
    case 'D':
      kind = Kind::Change;
      table = rest.number<uint32_t>();
      is_insert = letter == 'I';
      before.clear();
      after.clear();
      while (!rest.empty()) {
        Tuple& tuple = rest.letter() == 'N' ? after : before;
        take_tuple(rest, tuple);
      }
      return;
    case 'T':
      kind = Kind::Truncate;
      rest.take(sizeof(uint32_t) + 1);  // their number, and the statement's options
      for (tables.clear(); !rest.empty();) tables.push_back(rest.number<uint32_t>());
      return;
    default:
      kind = Kind::Other;
  }
}

std::string status_message(Lsn received, Lsn safe, bool wants_reply) {
  std::string message = "r";
  const auto now = static_cast<uint64_t>(wall_clock().time_since_epoch().count() - epoch_microseconds);
  // Written, flushed, applied.
  for (const uint64_t number : {received, safe, safe, now}) {
    const uint64_t swapped = std::byteswap(number);
    message.append(reinterpret_cast<const char*>(&swapped), sizeof swapped);
  }
  return message + static_cast<char>(wants_reply);
}

}  // namespace granary::sources::postgres
