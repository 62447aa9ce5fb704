#include "engine/dialect.hpp"

#include "engine/oracle.hpp"
#include "sql/trino/portable.hpp"
#include "sql/trino/script.hpp"

namespace granary::engine {
namespace {

std::optional<Unsupported> met_by(const std::function<void()>& translation) {
  try {
    translation();
    return {};
  } catch (const sql::trino::Untranslatable& construct) {
    return Unsupported{construct.what(), construct.word};
  }
}

class TrinoDialect final : public Dialect {
 public:
  bool runs_opaque_queries() const override { return false; }

  std::optional<Unsupported> unsupported_in(Syntax& syntax, const sql::Rel& rows, const Shapes& tables) const override {
    sql::trino::Oracle oracle = oracle_of(syntax);
    const auto table_of = [&](const sql::TableName& table) { return sql::trino::Table{"t", tables.at(table)}; };
    return met_by([&] { sql::trino::Printer(oracle, table_of).select(rows); });
  }

  std::optional<Unsupported> unsupported_in(const sql::Type& type) const override {
    return met_by([&] { sql::trino::to_portable(sql::col("value"), sql::trino::supported(type)); });
  }

  Error refusal(const Location& where, const std::string& construct) const override {
    return invalid(where, fmt("{} can't be translated for Trino", construct),
                   "write it with what docs/trino-sql.md lists");
  }

  std::unique_ptr<sql::Script> script(Syntax& syntax) const override {
    return std::make_unique<sql::trino::Script>(oracle_of(syntax));
  }
};

}  // namespace

const Dialect& trino_dialect() {
  static const TrinoDialect dialect;
  return dialect;
}

}  // namespace granary::engine
