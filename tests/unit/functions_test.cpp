#include "plan/bind/functions.hpp"

#include <gtest/gtest.h>

#include "engine/database.hpp"

namespace granary::plan {
namespace {

// The names of the engine's functions that meet the condition and that `is_known` doesn't list.
std::string unlisted(const std::string& condition, const std::function<bool(std::string_view)>& is_known) {
  Names missing;
  const auto database = engine::open_duckdb({});
  const engine::Rows rows =
      database->query_text("SELECT DISTINCT function_name FROM duckdb_functions() WHERE " + condition);
  EXPECT_FALSE(rows.empty());
  for (const engine::Row& row : rows) {
    if (!is_known(row[0].value_or(""))) missing.push_back(row[0].value_or(""));
  }
  return join(missing);
}

TEST(Functions, EveryAggregateIsListed) {
  EXPECT_EQ(
      unlisted(
          "function_type = 'aggregate' AND function_name NOT IN ('row_number', 'rank', 'dense_rank', 'rank_dense',"
          " 'percent_rank', 'cume_dist', 'ntile', 'lag', 'lead', 'first_value', 'last_value', 'nth_value', 'fill')",
          is_aggregate),
      "");
}

TEST(Functions, EveryVolatileFunctionIsRefused) {
  EXPECT_EQ(unlisted("stability = 'VOLATILE' AND function_name <> 'error'", is_unrepeatable), "");
}

TEST(Functions, EveryMacroOverTheEngineIsRefused) {
  EXPECT_EQ(unlisted("function_type = 'macro' AND function_name <> 'ago' AND regexp_matches(macro_definition, "
                     "'current_(time|date|query|schema)|duckdb_|pragma_|sleep')",
                     is_unrepeatable),
            "");
}

TEST(Functions, EveryFunctionOfALambdaIsListed) {
  EXPECT_EQ(unlisted("list_contains(parameter_types, 'LAMBDA')", takes_lambda), "");
}

TEST(Functions, EveryMacroOverUnnestIsListed) {
  EXPECT_EQ(unlisted("function_type = 'macro' AND macro_definition LIKE 'unnest(%'", hides_unnest), "");
}

}  // namespace
}  // namespace granary::plan
