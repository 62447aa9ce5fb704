#pragma once

#include "publish/delivery.hpp"

// Reading a target's rows back, to compare them with the warehouse's. Nothing there is changed.
namespace granary::publish {

struct Audit {
  int64_t missing = 0;     // rows that the warehouse has and the target lacks
  int64_t unexpected = 0;  // the reverse
  Names faults;            // a line for each

  void note_unreadable(const Table& table, const std::string& cause);
  // `examples` are some of those rows.
  void note_rows(const Table& table, bool is_missing, int64_t count, const std::string& examples);

  // Both are SELECTs that the embedded engine can run.
  void compare(engine::Database& database, const Table& table, const std::string& wanted, const std::string& held);
};

// Throws if the target can't be reached.
Audit audit(Delivery& delivery);

Audit audit_postgres(Delivery& delivery);
Audit audit_parquet(Delivery& delivery);
Audit audit_duckdb(Delivery& delivery);

}  // namespace granary::publish
