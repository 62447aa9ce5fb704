#include "analysis/volumes.hpp"

#include <algorithm>
#include <utility>

#include "catalog/run_log.hpp"
#include "history/store/markers.hpp"

namespace granary::analysis {
namespace {

using sql::col;

constexpr int64_t runs_timed = 50;

// A version takes effect at its `changed_at` unless that was out of order, so the column itself is the better witness.
sql::Expr changed_at(const history::Settings& settings, const history::TableState& state) {
  const sql::Expr effective = col(history::effective_column);
  const history::StoredColumn* column = state.column(state.identity.changed_at);
  if (column == nullptr || (column->type != "TIMESTAMP" && column->type != "DATE")) return effective;
  return sql::coalesce({settings.converter().from_store(col(column->name), column->type, "TIMESTAMP"), effective});
}

// The lower median, so that one first build among two runs doesn't count.
double typical_seconds(const std::vector<catalog::RunReport>& runs, std::string_view command) {
  std::vector<double> seconds;
  for (const catalog::RunReport& run : runs) {
    if (run.command == command) seconds.push_back(run.seconds);
  }
  std::ranges::sort(seconds);
  return seconds.empty() ? 0 : seconds[(seconds.size() - 1) / 2];
}

}  // namespace

Volumes::Volumes(runtime::Runtime& runtime)
    : runtime_(runtime), states_(history::load_states(runtime.database(), runtime.records())) {}

const history::TableState& Volumes::state_of(const sql::TableName& table) const {
  const auto found = states_.find(history::state_name(table));
  if (found != states_.end() && found->second.collected_at) return found->second;
  throw failed(fmt("{} has not been collected, so its size isn't known", table.text()), "`granary run` collects it");
}

int64_t Volumes::rows(const sql::TableName& table) const {
  return state_of(table).rows;
}

int64_t Volumes::rows_changed(const sql::TableName& table, const Duration& length) {
  const history::TableState& state = state_of(table);
  const Instant clock = runtime_.context().clock;
  const auto [entry, is_new] = counted_.try_emplace({table, clock - length});
  if (!is_new || state.rows == 0) return entry->second;
  const sql::Expr time = changed_at(history::settings_of(runtime_.context().project, table), state);
  const sql::Expr is_changed =
      sql::all_of({history::is_in_mirror(), sql::infix(time, ">", sql::instant(clock - length)),
                   sql::infix(time, "<=", sql::instant(clock))});
  return entry->second = runtime_.database().count(history::scan_versions(table, state).filter(is_changed));
}

std::chrono::microseconds Volumes::cycle_duration() const {
  const std::vector<catalog::RunReport> runs = catalog::last_runs(runtime_.database(), runs_timed);
  const double apart = typical_seconds(runs, "collect") + typical_seconds(runs, "load");
  const std::chrono::duration<double> seconds(std::max({typical_seconds(runs, "run"), apart, 0.001}));
  return std::chrono::round<std::chrono::microseconds>(seconds);
}

}  // namespace granary::analysis
