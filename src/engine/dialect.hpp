#pragma once

#include "base/error.hpp"
#include "engine/syntax.hpp"
#include "sql/script.hpp"

namespace granary::engine {

// What an engine can't run with DuckDB's result.
struct Unsupported {
  std::string construct;  // "the function age(TIMESTAMP)"
  std::string word;       // by which to find it in a user's SQL; may be empty
};

// The SQL of a kind of engine, which is known without opening a warehouse. This one is DuckDB's, which runs anything.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // Whether it can run a query that Granary holds only as text.
  virtual bool runs_opaque_queries() const { return true; }

  virtual std::optional<Unsupported> unsupported_in(Syntax& /*syntax*/, const sql::Rel& /*rows*/,
                                                    const Shapes& /*tables*/) const {
    return {};
  }

  // For a column of a table.
  virtual std::optional<Unsupported> unsupported_in(const sql::Type& /*type*/) const { return {}; }

  // The error for a construct in a project's SQL.
  virtual Error refusal(const Location& where, const std::string& construct) const {
    return invalid(where, construct + " can't be run");
  }

  // `syntax` must outlive it.
  virtual std::unique_ptr<sql::Script> script(Syntax& /*syntax*/) const { return std::make_unique<sql::Script>(); }
};

const Dialect& trino_dialect();

}  // namespace granary::engine
