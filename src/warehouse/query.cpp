#include "warehouse/warehouse.hpp"

namespace granary::warehouse {

void query(const Context& context, const std::string& select, const RowSink& sink) {
  Warehouse warehouse(context, Access::Read);
  try {
    warehouse.database().stream(select, sink.on_columns, sink.on_row, {});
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
