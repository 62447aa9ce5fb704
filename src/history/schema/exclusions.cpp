#include "history/schema/exclusions.hpp"

#include <algorithm>
#include <ranges>

#include "base/names.hpp"
#include "sql/walk.hpp"

namespace granary::history {
namespace {

using Parts = std::vector<const StagedPart*>;

Names columns_of(const Parts& parts) {
  Names names;
  for (const StagedPart* part : parts) names = united(names, part->columns);
  return names;
}

// It is neither being collected nor asked for by name.
bool is_newcomer(const TableUpdate& update, const std::string& name) {
  const StoredColumn* known = update.before.column(name);
  return (known == nullptr || known->vanished) && update.settings.column(name) == nullptr &&
         !find_name(update.state.identity.key, name);
}

void require_match(const TableUpdate& update, const Text& name, const Parts& parts) {
  const Names columns = columns_of(parts);
  // What matched under the first format was not recorded.
  const bool may_have_matched = !update.before.knows_withheld && update.before.read_by == update.state.read_by;
  if (may_have_matched && !nearest(name.value, columns)) return;
  throw Error(Failure::Failed,
              fmt("there is no column '{}' to exclude, so nothing is collected; {}", name.value,
                  suggestion(name.value, columns)),
              "mend the name; if the column may come later, list it under `exclude_if_present`", name.where);
}

// `others` are columns that the part has in place of the excluded one. Unless that `was_there` until now, only a like
// name counts.
void require_no_successor(const TableUpdate& update, const Text& name, const StagedPart& part, Names others,
                          bool was_there) {
  std::erase_if(others, [&](const std::string& column) { return !is_newcomer(update, column); });
  const std::optional<std::string> near = nearest(name.value, others);
  if (others.empty() || !(near || was_there)) return;
  const std::string likely = near.value_or(others.front());
  throw Error(
      Failure::Failed,
      fmt("the excluded column '{}' is gone from {} and {} new, so it may have been renamed; nothing is collected",
          name.value, part.read.part.name, others.size() == 1 ? fmt("'{}' is", likely) : join(others) + " are"),
      fmt("add '{}' to `exclude`, or to collect it, name it under `columns`", likely), name.where);
}

}  // namespace

void check_exclusions(TableUpdate& update, const Staged& staged) {
  Parts parts;
  for (const StagedPart& part : staged.parts) {
    if (!part.source_names.empty()) parts.push_back(&part);
  }
  if (parts.empty()) return;
  for (const Text& name : update.settings.table.exclude) {
    const std::string wanted = folded(name.value);
    Parts having;
    Parts lacking;
    for (const StagedPart* part : parts)
      (std::ranges::contains(part->source_names, wanted, folded) ? having : lacking).push_back(part);
    const auto known = update.before.withheld.find(wanted);
    const StoredColumn* collected = update.before.column(name.value);
    const bool was_collected = collected != nullptr && !collected->since.empty();
    const bool is_recorded = known != update.before.withheld.end();
    const bool is_needed = !contains(update.settings.table.may_be_absent, name.value);
    if (having.empty() && !is_recorded && !was_collected && is_needed) require_match(update, name, parts);
    const bool was_there =
        is_recorded ? known->second : !update.before.knows_withheld || (was_collected && !collected->vanished);
    const Names beside_it = columns_of(having);
    for (const StagedPart* part : lacking)
      require_no_successor(update, name, *part, excluding(part->columns, beside_it), was_there || !having.empty());
    for (const StagedPart* part : having) {
      if (part->after_excluded.contains(wanted))
        require_no_successor(update, name, *part, part->after_excluded.at(wanted), update.before.collected);
    }
    if (is_needed || is_recorded || !having.empty())
      update.state.withheld[wanted] = !having.empty() && having.back() == parts.back();
  }
  update.state.knows_withheld = true;
}

}  // namespace granary::history
