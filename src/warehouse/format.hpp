#pragma once

#include <array>
#include <filesystem>

#include "engine/engine.hpp"

namespace granary::warehouse {

// Rises whenever a warehouse that this program writes would mislead an earlier one.
constexpr int64_t format_version = 1;

constexpr std::array own_schemas{"meta", "psa", "ods", "dw", "mart"};

// Makes an empty database a warehouse.
void create_warehouse(engine::Engine& engine);

// Throws unless the database with these tables is a warehouse in a format that this program reads.
void check_format(engine::Engine& engine, const std::vector<sql::TableName>& tables, const std::filesystem::path& file);

}  // namespace granary::warehouse
