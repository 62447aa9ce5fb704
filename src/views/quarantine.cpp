#include "psa/quarantine.hpp"

#include "base/json.hpp"
#include "views/answers.hpp"
#include "views/cells.hpp"
#include "views/request.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::views {
namespace {

using sql::col;

constexpr int64_t most_reasons = 50;

}  // namespace

std::string quarantine(const warehouse::Context& context, const Parameters& parameters) {
  const Slice slice = slice_of(parameters);
  warehouse::Warehouse warehouse(context, warehouse::Access::Read);
  sql::Rel rows = psa::quarantine_view();
  if (const auto table = given(parameters, "table"))
    rows = rows.filter(sql::eq(col("source_table"), sql::text(warehouse.graph().resolve(*table).text())));
  const sql::Rel reasons = rows.group(sql::fields_of({"source_table", "reason"}), {{"rows", sql::count_rows()}})
                               .sorted({{col("rows"), true}, {col("source_table")}, {col("reason")}}, most_reasons);
  if (const auto reason = given(parameters, "reason")) rows = rows.filter(sql::eq(col("reason"), sql::text(*reason)));
  // By length first, so that line 9 comes before line 10.
  const sql::Rel newest = rows.sorted({{col("batch"), true},
                                       {col("source_table")},
                                       {sql::call("length", {col("location")})},
                                       {col("location")},
                                       {col("row")}},
                                      slice.limit, slice.offset);
  engine::Engine& engine = warehouse.database();
  return json::object({{"total", std::to_string(engine.count(rows))},
                       {"reasons", to_json(fetch(engine, reasons))},
                       {"rows", to_json(fetch(engine, newest))}});
}

}  // namespace granary::views
