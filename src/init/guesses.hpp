#pragma once

#include "init/survey.hpp"

// What a table's names and types suggest that it is.
namespace granary::init {

// Each gives a column's name, or nothing.
std::string changed_at_of(const Table& table);
std::string event_time_of(const Table& table);

bool is_reference(const Table& table, const std::string& column);

// The numbers that are no keys or codes.
Names amounts_of(const Table& table);

// Its rows are things that happened, or pairs of other tables' rows, and not things that are described.
bool is_fact(const Table& table, const std::vector<Table>& tables);

}  // namespace granary::init
