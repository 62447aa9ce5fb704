#include "runtime/bindings.hpp"

#include <algorithm>

#include "runtime/outlook.hpp"

namespace granary::runtime {

plan::TableShape expected_shape(Runtime& runtime, const sql::TableName& table) {
  const history::TableStatus status = runtime.store().status(table);
  try {
    return runtime.store().preview(table);
  } catch (const Error& error) {
    if (error.failure() == Failure::Invalid) throw;
    if (!status.collected) throw failed(fmt("the columns of {} aren't known: {}", table.text(), error.what()));
    return {status.columns, status.unique, status.untyped};
  }
}

plan::Bindings bindings_of(Runtime& runtime) {
  return {runtime.database(), runtime.graph(), runtime.clock_at(runtime.context().clock),
          [&runtime](const sql::TableName& table) { return expected_shape(runtime, table); }};
}

void assume_types(Runtime& runtime, Instant clock) {
  history::Store& store = runtime.store();
  Outlook outlook(runtime, clock);
  // Only a model that is bound afresh can need other types than it had.
  const auto is_outdated = [&](const plan::Node* node) { return outlook.decision(*node).is_outdated; };
  plan::TableNames untyped = runtime.graph().sources();
  std::erase_if(untyped, [&](const sql::TableName& table) { return outlook.source(table).untyped.empty(); });
  if (untyped.empty() || std::ranges::none_of(runtime.graph().order(), is_outdated)) return;
  plan::Bindings bindings(runtime.database(), runtime.graph(), runtime.clock_at(clock),
                          [&](const sql::TableName& table) {
                            const history::TableStatus& status = outlook.source(table);
                            if (!status.collected) throw failed(table.text() + " has not been collected");
                            return plan::TableShape{status.columns, status.unique, status.untyped};
                          });
  for (const plan::Node* node : runtime.graph().order()) bindings.find(*node);
  for (const sql::TableName& table : untyped) {
    const sql::Columns needed = bindings.shape_of(table).columns;
    if (needed == outlook.source(table).columns) continue;
    const Claims::Claim claim = runtime.claims().await(editing_states_of({table}));
    runtime.catch_up();
    if (store.status(table).columns == outlook.source(table).columns) store.assume_types(table, needed);
  }
}

}  // namespace granary::runtime
