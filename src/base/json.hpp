#pragma once

#include "base/text.hpp"

// JSON is put together as text, so that a DECIMAL or a HUGEINT keeps every digit.
namespace granary::json {

// Keys, and values that are already JSON.
using Members = std::vector<std::pair<std::string, std::string>>;

std::string string(std::string_view text);
std::string array(const Names& values);
std::string strings(const Names& texts);
std::string object(const Members& members);

}  // namespace granary::json
