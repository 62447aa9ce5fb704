#pragma once

#include "base/text.hpp"

// Warnings of values that may be spelled otherwise than the table's settings say.
namespace granary::psa {

struct Job;
struct StagedColumn;

// For a column that is kept as text though it seems meant as something else.
void warn_of_text(Job& job, const StagedColumn& column);

// For a column's first values, if their point may as well group thousands.
void warn_of_thousands(Job& job, const StagedColumn& column);

// For values that a setting could keep out of the quarantine.
void warn_of_misfits(Job& job, const StagedColumn& column, const std::string& type);

}  // namespace granary::psa
