#pragma once

#include "sources/postgres/types.hpp"

// Values as PostgreSQL prints them under a Connection's settings, in DuckDB's terms. They throw for any other text.
namespace granary::sources::postgres {

int32_t date_from_text(std::string_view text);
// The last 30 years that PostgreSQL has are beyond any TIMESTAMP, and give infinity.
int64_t timestamp_from_text(std::string_view text);

// Of hex digits, among which dashes are skipped.
void bytes_from_hex(std::string_view hex, std::string& bytes);

// Text from which DuckDB reads the same value. An Array becomes JSON.
void respell(Form form, Form element, std::string_view text, std::string& result);

// A NUMERIC's binary form, as it would be printed.
void spell_numeric(std::string_view bytes, std::string& text);

}  // namespace granary::sources::postgres
