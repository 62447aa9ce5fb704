#include "runtime/bindings.hpp"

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

bool assume_types(Runtime& runtime, const plan::Clock& clock) {
  history::Store& store = runtime.store();
  plan::TableNames untyped = runtime.graph().sources();
  std::erase_if(untyped, [&](const sql::TableName& table) { return store.status(table).untyped.empty(); });
  if (untyped.empty()) return false;
  plan::Bindings bindings(runtime.database(), runtime.graph(), clock, [&](const sql::TableName& table) {
    const history::TableStatus status = store.status(table);
    if (!status.collected) throw failed(table.text() + " has not been collected");
    return plan::TableShape{status.columns, status.unique, status.untyped};
  });
  for (const plan::Node* node : runtime.graph().order()) bindings.find(*node);
  std::erase_if(untyped, [&](const sql::TableName& table) {
    return bindings.shape_of(table).columns == store.status(table).columns;
  });
  for (const sql::TableName& table : untyped) store.assume_types(table, bindings.shape_of(table).columns);
  return !untyped.empty();
}

}  // namespace granary::runtime
