#pragma once

#include "operations/operations.hpp"

// What the next run would do if a source lost a column.
namespace granary::analysis {

enum class Fate : uint8_t { Intact, Broken, Stopped };

struct StepImpact {
  std::string name;
  Fate fate = Fate::Intact;
  std::string named_by;  // for a broken one: the setting or the model that needs the column
  Names inputs;
  Names columns;        // its own that are computed from the lost one
  bool steers = false;  // its query joins, filters or groups on that
};

struct ReportImpact {
  std::string name;
  Names reads;
  bool is_dropped = false;
  bool is_broken_live = false;
};

struct Impact {
  std::string table;
  std::string column;
  std::string owner;
  std::vector<StepImpact> steps;  // all of them, each after its inputs
  std::vector<ReportImpact> reports;
};

// `column` is SOURCE.TABLE.COLUMN. It looks at a source only for a table that has not been collected.
Impact impact(const runtime::Context& context, const std::string& column);

}  // namespace granary::analysis
