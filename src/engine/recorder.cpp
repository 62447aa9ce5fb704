#include "engine/recorder.hpp"

#include "sql/print.hpp"

namespace granary::engine {

int64_t Recorder::execute(const sql::Statement& statement) {
  statements_.push_back(script_ != nullptr ? script_->print(statement) : sql::to_duckdb(statement));
  return 1;
}

std::vector<int64_t> Recorder::commit(const sql::Statements& statements) {
  std::vector<int64_t> written;
  for (const sql::Statement& statement : statements) written.push_back(execute(statement));
  return written;
}

Rows Recorder::query(const sql::Rel& rel) {
  statements_.push_back(script_ != nullptr ? script_->print(rel) : sql::to_duckdb(rel));
  return {};
}

}  // namespace granary::engine
