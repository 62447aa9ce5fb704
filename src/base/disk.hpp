#pragma once

#include <filesystem>

namespace granary {

// Waits until a file's bytes, or a folder's entries, would outlast a power cut.
void make_durable(const std::filesystem::path& path);

// Puts a finished file in the place of another, at one instant. Whoever has the old one open keeps it.
void replace_file(const std::filesystem::path& finished, const std::filesystem::path& file);

// DuckDB's write-ahead log, which is there while a program has unsaved writes to the database.
std::filesystem::path log_of(const std::filesystem::path& database);

// DuckDB takes a '?' for the start of a URL's query, and would look for that log in another folder.
void require_place_for_log(const std::filesystem::path& database);

}  // namespace granary
