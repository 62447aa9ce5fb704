#include "sources/postgres/position.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.hpp"

namespace granary::sources::postgres {

// These names are stored in warehouses.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Commit, lsn, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Position, lsn, ahead, last, slot, table, server, publication,
                                                membership, shape, partitions, unique_index)

Lsn lsn_from_text(const std::string& text) {
  return (std::stoull(text, nullptr, 16) << 32U) + std::stoull(text.substr(text.find('/') + 1), nullptr, 16);
}

std::string lsn_text(Lsn lsn) {
  return fmt("{:X}/{:X}", lsn >> 32U, static_cast<uint32_t>(lsn));
}

bool Position::has_collected(Lsn commit) const {
  return commit < lsn || std::ranges::binary_search(ahead, commit);
}

std::vector<uint32_t> Position::published() const {
  std::vector<uint32_t> ids = partitions;
  ids.push_back(table);
  return ids;
}

std::string Position::text() const {
  return fmt("{} in slot {}\n{}", lsn_text(lsn), slot, nlohmann::json(*this).dump());
}

std::optional<Position> Position::from_text(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return nlohmann::json::parse(text.substr(text.find('\n'))).get<Position>();
}

Snapshot::Snapshot(const std::string& text)
    : text_(text), oldest_(std::stoull(text)), next_(std::stoull(text.substr(text.find(':') + 1))) {
  for (const auto id : std::views::split(std::string_view(text).substr(text.rfind(':') + 1), ',')) {
    running_.push_back(static_cast<uint32_t>(std::stoull(std::string(id.begin(), id.end()))));
  }
}

bool Snapshot::sees(uint32_t transaction) const {
  // The log has only the low half of an id, which wraps around.
  return static_cast<int32_t>(transaction - static_cast<uint32_t>(next_)) < 0 &&
         !std::ranges::contains(running_, transaction);
}

}  // namespace granary::sources::postgres
