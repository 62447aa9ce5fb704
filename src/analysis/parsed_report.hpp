#pragma once

#include "plan/graph/graph.hpp"

namespace granary::analysis {

// A named report, and what its texts alone say.
struct ParsedReport {
  const project::Report* report = nullptr;
  plan::ParsedQuery query;
  plan::TableNames reads;      // sources and models, with a role's view counted as its dimension
  bool reads_records = false;  // and the warehouse's own tables, such as meta.quarantine
  std::optional<plan::ParsedQuery> live;
  plan::TableNames live_reads;

  const std::string& name() const { return report->name.value; }
};

// Throws an Error of kind Invalid for bad syntax, an unknown table, or a window on a table that isn't read.
ParsedReport parse_report(engine::Syntax& syntax, const plan::Graph& graph, const project::Report& report);
std::vector<ParsedReport> parse_reports(engine::Syntax& syntax, const plan::Graph& graph);

}  // namespace granary::analysis
