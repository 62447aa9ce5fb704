#include "engine/messages.hpp"

#include "base/text.hpp"

namespace granary::engine {

std::string plainly(std::string_view message) {
  // The second is the parser's stack running out.
  if (message.starts_with("Max expression depth limit") || message.starts_with("memory exhausted at or near"))
    return "this SQL is nested more than 1000 levels deep; split it into several models";
  return std::string(trim(message));
}

}  // namespace granary::engine
