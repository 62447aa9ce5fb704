#include "history/extract/extraction.hpp"

#include <algorithm>
#include <ranges>

#include "base/natural_order.hpp"
#include "history/extract/changes.hpp"
#include "history/extract/full.hpp"
#include "history/extract/log.hpp"
#include "history/extract/none.hpp"
#include "history/extract/snapshots.hpp"
#include "history/extract/watermark.hpp"
#include "history/store/state.hpp"

namespace granary::history {

const Extraction& extraction_of(project::Extract extract) {
  using enum project::Extract;
  static const std::map<project::Extract, const Extraction*> registry{
      {Full, &full_extraction()},  //
      {Watermark, &watermark_extraction()},
      {Changes, &changes_extraction()},
      {Snapshots, &snapshots_extraction()},
      {None, &no_extraction()},
      {Log, &log_extraction()},
  };
  return *registry.at(extract);
}

std::string Extraction::position(const TableState& state) const {
  const Read& last = state.reads.back();
  std::map<std::string_view, std::string_view> names;
  for (const Read& read : state.reads) {
    if (!traits.is_one_copy || read.batch == last.batch) names[read.part.id()] = read.part.name;
  }
  if (names.size() == 1) return last.part.name;
  return fmt("{} files, up to {}", names.size(), std::ranges::max(names | std::views::values, comes_before));
}

}  // namespace granary::history
