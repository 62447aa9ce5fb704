#pragma once

#include "sql/trino/translator.hpp"

// JSON as DuckDB writes it. Trino's own sorts an object's keys, and spells numbers and emoji as Java does.
namespace granary::sql::trino {

std::string json_number(Translator& translator, const std::string& real);
std::string json_string(Translator& translator, const std::string& text);

// -> and ->>, and the functions that they stand for.
std::string json_member(Translator& translator, const Application& call);

}  // namespace granary::sql::trino
