#include "warehouse/bindings.hpp"

namespace granary::warehouse {

void check(const Context& context) {
  Warehouse warehouse(context, Access::Look);
  check(warehouse);
}

void check(Warehouse& warehouse) {
  warehouse.validate();
  compile::Bindings bindings = bindings_of(warehouse);
  const auto warn_unless_invalid = [&](const sql::TableName& table) {
    try {
      bindings.shape_of(table);
    } catch (const Error& error) {
      if (error.failure() == Failure::Invalid) throw;
      warehouse.context().listener.warn(table.text(), fmt("not checked in full, because {}", error.what()));
    }
  };
  for (const sql::TableName& table : warehouse.graph().sources()) warn_unless_invalid(table);
  for (const compile::Node* node : warehouse.graph().order()) warn_unless_invalid(node->name());
}

}  // namespace granary::warehouse
