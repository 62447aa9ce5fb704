#include "warehouse/query.hpp"

#include "compile/query.hpp"
#include "compile/zone.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::warehouse {

std::string in_project_calendar(engine::Database& session, const std::string& zone, Instant now,
                                const std::string& select) {
  compile::Zoning zoning{zone};
  if (zoning.is_utc()) return select;
  const compile::Shapes tables = session.catalog();
  if (tables.contains(format::state_table.name)) {
    const State state(
        session, format::read_records(session, format::stored_version(session, session.tables(), "the warehouse")));
    for (const auto& [name, model] : state.models) {
      zoning.tables[model.table] = model.layout.time_kinds;
      for (const compile::Role& role : model.layout.roles) {
        if (const auto view = compile::role_view(role.name, role.dimension))
          zoning.tables[view->view] = state.of(role.dimension).layout.time_kinds;
      }
    }
  }
  const engine::Rows local = session.query(sql::values({"local"}, {{compile::wall_time(sql::instant(now), zone)}}));
  const compile::Clock clock{now, parse_instant(local.at(0).at(0).value_or("")).value_or(now)};
  try {
    return compile::question_in_calendar(session, select, tables, clock, zoning);
  } catch (const Error& error) {
    throw failed(error.what());  // the query, and not the project
  }
}

void answer(engine::Database& session, const std::string& select, const RowSink& sink,
            std::optional<int64_t> most_rows) {
  std::string text = select;
  if (const auto bound =
          session.is_remote() ? compile::bind_question(session, select, session.catalog()) : std::nullopt) {
    const sql::Rel rows = session.nearby(most_rows ? bound->rows.first(*most_rows) : bound->rows, true);
    text = compile::text_of_answer(rows, bound->columns);
  }
  session.stream(text, sink.on_columns, sink.on_row, most_rows);
}

void query(const Context& context, const std::string& select, const RowSink& sink) {
  Warehouse warehouse(context, Access::Read);
  try {
    engine::Database& session = warehouse.database();
    answer(session, in_project_calendar(session, context.project.timezone.value, context.clock, select), sink);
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
