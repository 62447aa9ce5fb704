#pragma once

#include "engine/database.hpp"

namespace granary::engine {

// Takes rows into scratch storage. A few stay in this process and cost no statement; more go to a table.
class ScratchWriter final : public Appender {
 public:
  ScratchWriter(Database& session, std::string purpose, sql::Columns columns)
      : session_(session), purpose_(std::move(purpose)), columns_(std::move(columns)) {}

  void add_text(std::string_view value) override;
  void add_bytes(const void* value, size_t size) override;
  void add_null() override;
  void end_row() override;
  void flush() override;

  // Between rows. It is NULL in the earlier ones.
  void add_column(sql::Column column);

  // All so far, in order. More may be added afterwards, and then this must be asked again.
  Scratch rows();

 private:
  enum class Entry : uint8_t { Text, Bytes, Null, EndOfRow };

  void keep(Entry entry, std::string_view value = {});
  void replay(Appender& to) const;
  void move_to_table();

  Database& session_;
  std::string purpose_;
  sql::Columns columns_;
  int64_t count_ = 0;
  // Until there is a table: what was added, each with its length in `values_`.
  std::vector<std::pair<Entry, size_t>> entries_;
  std::string values_;
  sql::Rel table_;
  std::unique_ptr<Appender> appender_;
};

}  // namespace granary::engine
