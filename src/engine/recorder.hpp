#pragma once

#include "engine/engine.hpp"
#include "sql/script.hpp"

namespace granary::engine {

// Runs nothing, and keeps the text of what it was asked to run. Every statement writes one row and every query finds
// none, which leads a load down the path that a few ordinary changes take.
class Recorder final : public Engine {
 public:
  // With no script, the text is DuckDB's.
  explicit Recorder(sql::Script* script = nullptr) : script_(script) {}

  const Names& statements() const { return statements_; }

  int64_t execute(const sql::Statement& statement) override;
  std::vector<int64_t> commit(const sql::Statements& statements) override;
  Rows query(const sql::Rel& rel) override;
  sql::Columns describe(const sql::Rel& /*rel*/) override { return {}; }
  std::map<sql::TableName, sql::Columns> catalog() override { return {}; }
  std::vector<sql::TableName> tables() override { return {}; }
  sql::TableName scratch_name(std::string_view purpose) override {
    return {"scratch", fmt("{}_{}", purpose, ++names_given_)};
  }
  size_t workers() const override { return 1; }

 private:
  sql::Script* script_;
  Names statements_;
  int names_given_ = 0;
};

}  // namespace granary::engine
