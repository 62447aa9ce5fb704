#include "sql/trino/oracle.hpp"

#include "sql/print.hpp"
#include "sql/trino/portable.hpp"

namespace granary::sql::trino {

namespace {

// Each load brings new constants.
constexpr size_t most_remembered = 10'000;

}  // namespace

std::vector<Type> Oracle::types_of(const Rel& rows) {
  const std::string select = to_duckdb(rows);
  if (const auto known = types_.find(select); known != types_.end()) return known->second;
  std::vector<Type> types;
  for (const Column& column : describe_(select)) types.push_back(supported(column.type));
  if (types_.size() == most_remembered) types_.clear();
  return types_[select] = types;
}

Type Oracle::type_of(const Expr& expr, const Columns& columns) {
  return types_of(no_rows(columns).project({{"value", expr}})).at(0);
}

Oracle::Value Oracle::value_of(const Expr& constant, const Type& type) {
  const std::string select =
      to_duckdb(values({"constant"}, {{constant}}).project({{"value", to_portable(col("constant"), type)}}));
  if (const auto known = values_.find(select); known != values_.end()) return known->second;
  if (values_.size() == most_remembered) values_.clear();
  return values_[select] = evaluate_(select);
}

}  // namespace granary::sql::trino
