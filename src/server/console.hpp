#pragma once

#include "engine/duckdb/instance.hpp"
#include "views/cells.hpp"

namespace granary::server {

struct QueryLimits {
  std::chrono::duration<double> time{30};
  int64_t rows = 10000;
};

// Runs the SQL that requests bring, from any thread.
class Console {
 public:
  Console(engine::Instance& instance, const QueryLimits& limits) : limits_(limits), first_session_(instance.open()) {}

  // Throws an Error for a statement that is refused, fails or passes a limit. It is given up once `is_abandoned`.
  views::Table query(const std::string& select, const std::function<bool()>& is_abandoned);

 private:
  QueryLimits limits_;
  std::unique_ptr<engine::DuckDb> first_session_;
};

}  // namespace granary::server
