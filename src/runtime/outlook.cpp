#include "runtime/outlook.hpp"

namespace granary::runtime {

using Need = Prospect::Need;

std::map<sql::TableName, Prospect> outlook(Runtime& runtime, const catalog::Marks& sources, Instant clock) {
  const plan::Graph& graph = runtime.graph();
  const plan::Clock reading = runtime.clock_at(clock);
  const auto standing_of = [&](const sql::TableName& table) -> load::Standing {
    if (graph.find(table) != nullptr) return {.mark = {runtime.catalog().of(table).version}, .is_model = true};
    const history::TableStatus status = runtime.store().status(table);
    const auto found = sources.find(catalog::key_of(table));
    // Judging a table again starts a new generation.
    return {
        .mark = {found == sources.end() ? 0 : found->second.version, status.generation + (status.rejudge_due ? 1 : 0)},
        .purged_through = status.purged_through};
  };
  std::map<sql::TableName, Prospect> prospects;
  for (const plan::Node* node : graph.order()) {
    const load::Decision decision = load::decide(*node, runtime.catalog().of(node->name()), reading, standing_of);
    Prospect prospect;
    if (!decision.clock_because.empty()) prospect = {Need::Update, decision.clock_because};
    if (!decision.changed.empty())
      prospect = {Need::Update, decision.changed.front().text() + " has changes that it hasn't loaded"};
    if (!decision.full_because.empty()) prospect = {Need::Rebuild, decision.full_because};
    for (const sql::TableName& input : node->inputs) {
      const auto found = prospects.find(input);
      if (found == prospects.end() || found->second.need <= prospect.need) continue;
      const bool is_rebuilt = found->second.need == Need::Rebuild;
      prospect = {found->second.need, fmt("it depends on {}, which {}", input.text(),
                                          is_rebuilt ? "is to be rebuilt" : "has changes to load")};
    }
    prospects[node->name()] = prospect;
  }
  return prospects;
}

catalog::Marks source_marks(Runtime& runtime) {
  catalog::Marks marks;
  for (const sql::TableName& table : runtime.graph().sources())
    marks[catalog::key_of(table)] = runtime.mark_of_source(table);
  return marks;
}

}  // namespace granary::runtime
