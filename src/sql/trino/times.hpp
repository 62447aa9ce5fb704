#pragma once

#include "sql/trino/translator.hpp"

// Dates, times and intervals. Trino's own arithmetic stops at milliseconds.
namespace granary::sql::trino {

// + and - on those, and an interval times a whole number.
std::string time_arithmetic(Translator& translator, const Application& call);

// An interval's length as DuckDB compares them, in which a month has 30 days.
std::string interval_length(Translator& translator, const Typed& interval);

std::string interval_of(const std::string& months, const std::string& days, const std::string& microseconds);

// A timestamp as microseconds since 1970, and the reverse.
std::string to_microseconds(Translator& translator, const std::string& timestamp);
std::string from_microseconds(const std::string& count);

// The timestamp, `times` intervals later.
std::string shifted(Translator& translator, std::string timestamp, const Typed& interval, const std::string& times);

// Functions whose translation depends on a constant: a part or a zone.
std::string date_part(Translator& translator, const Application& call);  // also year(x) and its like
std::string date_trunc(Translator& translator, const Application& call);
std::string date_diff(Translator& translator, const Application& call);
std::string change_zone(Translator& translator, const Application& call);

}  // namespace granary::sql::trino
