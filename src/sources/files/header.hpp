#pragma once

#include "sources/connector.hpp"

// The columns of a table of fields: delimited text, or a sheet.
namespace granary::sources {

bool is_blank(const Value& field);

// An empty name becomes column_3, and a repeated one name_2.
std::vector<SourceColumn> header_columns(std::span<const Value> header);

// For `header: false`.
std::vector<SourceColumn> declared_columns(const project::SourceTable& table);

Error title_error(const std::string& file, int64_t line);

}  // namespace granary::sources
