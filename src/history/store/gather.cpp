#include "history/store/gather.hpp"

#include "history/store/markers.hpp"
#include "history/store/write.hpp"

namespace granary::history {

bool is_gathering_due(const engine::Engine& engine, const TableState& state) {
  constexpr int64_t two_row_groups = 245'760;
  return engine.abilities().keeps_row_order && state.ended_since_gathering >= std::max(two_row_groups, state.rows / 4);
}

void gather_ended_versions(TableUpdate& update) {
  const sql::TableName table = versions_table(update.settings.name());
  const sql::Expr is_scattered = sql::infix(sql::col(ended_column), ">", sql::integer(update.state.gathered_through));
  const sql::Rel all = sql::scan(table, sql::names_of(update.session.catalog().at(table)));
  const sql::Rel ended = update.scratch.stash_table("ended", all.filter(is_scattered)).rows;
  update.statements = {sql::Delete{table, is_scattered}, sql::Insert{table, ended}};
  update.state.ended_since_gathering = 0;
  seal(update);
}

}  // namespace granary::history
