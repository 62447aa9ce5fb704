#include "warehouse/format.hpp"

#include <algorithm>

#include "compile/tables/surrogates.hpp"
#include "psa/store.hpp"
#include "warehouse/run_log.hpp"
#include "warehouse/state.hpp"

namespace granary::warehouse {
namespace {

const sql::TableName format_table{"meta", "warehouse"};

}  // namespace

void create_warehouse(engine::Engine& engine) {
  sql::Statements statements;
  for (const char* schema : own_schemas) statements.emplace_back(sql::CreateSchema{schema});
  statements.emplace_back(
      sql::CreateTable{format_table, sql::values({"format_version"}, {{sql::integer(format_version)}})});
  statements.emplace_back(sql::CreateTable{compile::retired_keys_table, sql::no_rows(compile::retired_keys_columns())});
  statements.push_back(State::creation());
  sql::append(statements, run_log_creation());
  sql::append(statements, psa::Store::creation());
  engine.commit(statements);
}

void check_format(engine::Engine& engine, const std::vector<sql::TableName>& tables,
                  const std::filesystem::path& file) {
  const engine::Rows rows = std::ranges::contains(tables, format_table)
                                ? engine.query(sql::scan(format_table, {"format_version"}))
                                : engine::Rows{};
  if (rows.empty()) {
    throw invalid({}, fmt("{} is a database, but not a Granary warehouse", file.string()),
                  "set `warehouse` to another file, which Granary will create");
  }
  if (const int64_t found = engine::to_integer(rows[0][0]); found > format_version) {
    throw failed(fmt("{} has format version {}, which is newer than the {} that this Granary reads", file.string(),
                     found, format_version),
                 "upgrade Granary; the file was not changed");
  }
}

}  // namespace granary::warehouse
