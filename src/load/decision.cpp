#include "load/decision.hpp"

#include "plan/kinds/kind.hpp"

namespace granary::load {
namespace {

std::string own_reason(const plan::Node& node, const catalog::ModelState& state, const plan::Clock& clock) {
  if (!state.exists) return "it has not been built yet";
  if (state.fingerprint != node.fingerprint) {
    return node.feeds == node.reads ? "its definition was edited"
                                    : "its definition, or that of a model under it, was edited";
  }
  if (state.clock_reading != plan::clock_reading(node.query, clock)) return "it reads the clock, which has moved";
  return state.rebuild_because;
}

std::string feed_reason(const std::string& feed, const catalog::Mark& seen, const Standing& standing) {
  if (standing.is_new) return feed + " was rebuilt";
  if (standing.is_model) return seen == standing.mark ? "" : "it missed a load of " + feed;
  if (seen.generation != standing.mark.generation) return fmt("the columns, settings or past of {} changed", feed);
  const bool is_lost = seen.version < standing.purged_through && seen.version != standing.mark.version;
  return is_lost ? fmt("changes of {} that it missed were purged", feed) : "";
}

}  // namespace

Decision decide(const plan::Node& node, const catalog::ModelState& state, const plan::Clock& clock,
                const std::function<Standing(const sql::TableName&)>& standing_of) {
  const plan::ClockEffect effect = plan::kind_of(node).clock_effect(*node.model, state.tally, clock);
  Decision decision{.full_because = own_reason(node, state, clock), .clock_because = effect.reason};
  if (decision.full_because.empty() && effect.needs_all) decision.full_because = effect.reason;
  for (const sql::TableName& feed : node.feeds) {
    const Standing standing = standing_of(feed);
    const auto found = state.seen.find(catalog::key_of(feed));
    const catalog::Mark seen = found == state.seen.end() ? catalog::Mark{-1, -1} : found->second;
    if (decision.full_because.empty()) decision.full_because = feed_reason(feed.text(), seen, standing);
    if (standing.is_changed || seen != standing.mark) decision.changed.push_back(feed);
  }
  return decision;
}

}  // namespace granary::load
