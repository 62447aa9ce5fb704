#pragma once

#include "sources/files/row.hpp"
#include "sources/files/xlsx/workbook.hpp"

namespace granary::sources::xlsx {

// Its fields go from column A to the last that is not blank.
struct SheetRow : Row {
  std::map<size_t, std::string> flaws;  // by column: why its cell has no value
  std::vector<size_t> dotted_texts;     // the columns whose cells are text such as 1.400
};

// Gives `take` each row of a sheet that is not blank and not skipped, until it returns false.
void read_rows(const Workbook& book, const std::string& member, const project::FileSettings& settings,
               const std::function<bool(SheetRow&)>& take);

}  // namespace granary::sources::xlsx
