#pragma once

#include "compile/bindings.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::warehouse {

// A source table as the next collect should leave it or, if its source can't be read, as it was collected. Throws if
// there is neither.
compile::TableShape expected_shape(Warehouse& warehouse, const sql::TableName& table);

// Over the sources' expected_shape(), at the command's clock.
compile::Bindings bindings_of(Warehouse& warehouse);

// Binds every model. Throws if the project is invalid.
void check(Warehouse& warehouse);

// Writes. Gives untyped columns of sources the types that models need of them. False if none needed another.
bool assume_types(Warehouse& warehouse, const compile::Clock& clock);

}  // namespace granary::warehouse
