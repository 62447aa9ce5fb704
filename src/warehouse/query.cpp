#include "compile/query.hpp"
#include "sql/print.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::warehouse {

void answer(engine::Database& session, const std::string& select, const RowSink& sink,
            std::optional<int64_t> most_rows) {
  std::string text = select;
  if (const auto bound =
          session.is_remote() ? compile::bind_question(session, select, session.catalog()) : std::nullopt) {
    const sql::Rel rows = session.nearby(most_rows ? bound->rows.first(*most_rows) : bound->rows, true);
    Names items;
    for (const sql::Column& column : bound->columns)
      items.push_back(sql::quote_name(rows.columns()[items.size()]) + " AS " + sql::quote_name(column.name));
    text = fmt("SELECT {} FROM ({})", join(items), sql::to_duckdb(rows));
  }
  session.stream(text, sink.on_columns, sink.on_row, most_rows);
}

void query(const Context& context, const std::string& select, const RowSink& sink) {
  Warehouse warehouse(context, Access::Read);
  try {
    answer(warehouse.database(), select, sink);
  } catch (const engine::SqlError& error) {
    if (!std::string_view(error.what()).contains("single SELECT")) {
      warehouse.require_file();
      throw;
    }
    throw failed("a query is one read-only SELECT",
                 "the warehouse's tables change only by loads: edit a source or a model");
  }
}

}  // namespace granary::warehouse
