#pragma once

#include <string>

namespace granary::engine {

// One of the engine's errors, reworded if it hides its cause or gives a mend that users don't have.
std::string plainly(std::string_view message);

}  // namespace granary::engine
