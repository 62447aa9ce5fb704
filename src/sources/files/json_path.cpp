#include "sources/files/json_path.hpp"

#include <ranges>

#include "base/number.hpp"

namespace granary::sources {

std::optional<std::string_view> path_below(std::string_view path, std::string_view name) {
  if (path.empty() || !path.starts_with(name)) return std::nullopt;
  path.remove_prefix(name.size());
  if (path.empty()) return path;
  return path.starts_with('.') ? std::optional(path.substr(1)) : std::nullopt;
}

std::vector<int64_t> indexes_in(std::string_view path) {
  std::vector<int64_t> indexes;
  for (const auto step : std::views::split(path, '.')) {
    if (const auto index = parse_number<int64_t>(std::string_view(step))) indexes.push_back(*index);
  }
  return indexes;
}

PathEnd follow_path(const Value& root, std::string_view path) {
  PathEnd end{&root, path};
  if (root.kind == Value::Kind::List) {
    const std::string_view step = path.substr(0, path.find('.'));
    const std::optional<int64_t> index = parse_number<int64_t>(step);
    const int64_t size = std::ssize(root.items);
    if (!index || *index >= size || *index < -size) return end;
    return follow_path(root.items[static_cast<size_t>(*index < 0 ? size + *index : *index)], *path_below(path, step));
  }
  for (const Value& member : root.items) {
    const std::optional<std::string_view> rest = path_below(path, member.name);
    if (!rest) continue;
    const PathEnd further = follow_path(member, *rest);
    if (further.rest.size() <= end.rest.size()) end = further;
  }
  return end;
}

}  // namespace granary::sources
