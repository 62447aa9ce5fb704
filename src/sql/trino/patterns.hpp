#pragma once

#include "sql/trino/translator.hpp"

namespace granary::sql::trino {

// regexp_matches, regexp_full_match, regexp_extract and regexp_replace. Their patterns are RE2's, and become Java's.
std::string regular_expression(Translator& translator, const Application& call);

}  // namespace granary::sql::trino
