#pragma once

#include "base/text.hpp"

namespace granary::init {

// A YAML scalar that reads back as this text, quoted only if it must be.
std::string scalar(const std::string& text);

// One name, or a list of several.
std::string name_list(const Names& names);

// Safe on one line of a comment.
std::string remark(std::string_view text);

}  // namespace granary::init
