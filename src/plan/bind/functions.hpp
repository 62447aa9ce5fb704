#pragma once

#include <string_view>

// What the binder must know of DuckDB's functions, by their names in lower case. Asking the engine would add a third
// to a run with nothing to do; a test keeps the lists true.
namespace granary::plan {

bool is_aggregate(std::string_view function);

// An aggregate whose result depends on the order of its rows.
bool is_order_sensitive(std::string_view function);

bool takes_lambda(std::string_view function);

// A macro that expands to unnest().
bool hides_unnest(std::string_view function);

// Its result follows from neither its arguments nor the clock.
bool is_unrepeatable(std::string_view function);

// A table function that makes rows from its arguments alone.
bool is_row_generator(std::string_view function);

}  // namespace granary::plan
