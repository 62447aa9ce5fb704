#include "base/names.hpp"

#include <algorithm>

namespace granary {

Names united(Names names, const Names& more) {
  for (const std::string& name : more) {
    if (!contains(names, name)) names.push_back(name);
  }
  return names;
}

Names common(const Names& names, const Names& others) {
  Names kept = names;
  std::erase_if(kept, [&](const std::string& name) { return !contains(others, name); });
  return kept;
}

Names excluding(const Names& names, const Names& others) {
  Names kept = names;
  std::erase_if(kept, [&](const std::string& name) { return contains(others, name); });
  return kept;
}

bool is_subset(const Names& names, const Names& others) {
  return std::ranges::all_of(names, [&](const std::string& name) { return contains(others, name); });
}

}  // namespace granary
