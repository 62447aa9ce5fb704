#pragma once

#include "draft/survey.hpp"

namespace granary::draft {

// The sections `dimensions` and `facts`.
std::string stars_of(const Survey& survey);

}  // namespace granary::draft
