#pragma once

#include "sql/trino/translator.hpp"

// Dates and times to and from text. Trino's own readers take other spellings than DuckDB's, so patterns do the reading.
namespace granary::sql::trino {

// A cast to a date, a timestamp or a time.
std::string time_from_text(Translator& translator, const std::string& text, const Type& to);

std::string format_time(Translator& translator, const Application& call);
std::string parse_time(Translator& translator, const Application& call);

}  // namespace granary::sql::trino
