#include "warehouse/bindings.hpp"

namespace granary::warehouse {

compile::TableShape expected_shape(Warehouse& warehouse, const sql::TableName& table) {
  const psa::TableStatus status = warehouse.store().status(table);
  try {
    return warehouse.store().preview(table);
  } catch (const Error& error) {
    if (error.failure() == Failure::Invalid) throw;
    if (!status.collected) throw failed(fmt("the columns of {} aren't known: {}", table.text(), error.what()));
    return {status.columns, status.unique, status.untyped};
  }
}

compile::Bindings bindings_of(Warehouse& warehouse) {
  return {warehouse.database(), warehouse.graph(), warehouse.clock_at(warehouse.context().clock),
          [&warehouse](const sql::TableName& table) { return expected_shape(warehouse, table); }};
}

bool assume_types(Warehouse& warehouse, const compile::Clock& clock) {
  psa::Store& store = warehouse.store();
  compile::TableNames untyped = warehouse.graph().sources();
  std::erase_if(untyped, [&](const sql::TableName& table) { return store.status(table).untyped.empty(); });
  if (untyped.empty()) return false;
  compile::Bindings bindings(warehouse.database(), warehouse.graph(), clock, [&](const sql::TableName& table) {
    const psa::TableStatus status = store.status(table);
    if (!status.collected) throw failed(table.text() + " has not been collected");
    return compile::TableShape{status.columns, status.unique, status.untyped};
  });
  for (const compile::Node* node : warehouse.graph().order()) bindings.find(*node);
  std::erase_if(untyped, [&](const sql::TableName& table) {
    return bindings.shape_of(table).columns == store.status(table).columns;
  });
  for (const sql::TableName& table : untyped) store.assume_types(table, bindings.shape_of(table).columns);
  return !untyped.empty();
}

}  // namespace granary::warehouse
