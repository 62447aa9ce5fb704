#include "api/impact.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

using analysis::Fate;
using analysis::Impact;
using analysis::ReportImpact;
using analysis::StepImpact;

std::string to_text(Fate fate) {
  return fate == Fate::Intact ? "intact" : fate == Fate::Broken ? "broken" : "stopped";
}

Table rows_of(const Impact& impact) {
  Table table{{text_column("kind"), text_column("name"), text_column("status"), text_column("columns")}};
  for (const StepImpact& step : impact.steps)
    table.rows.push_back({"step", step.name, to_text(step.fate), null_if_empty(join(step.columns))});
  for (const ReportImpact& report : impact.reports) {
    table.rows.push_back({"report", report.name, report.is_dropped ? "dropped" : "intact", std::nullopt});
    if (report.is_broken_live) table.rows.push_back({"live report", report.name, "broken", std::nullopt});
  }
  return table;
}

// The steps and reports that the loss reaches, each under those of its inputs that it comes through.
class Tree {
 public:
  explicit Tree(const Impact& impact) : impact_(impact) {}

  void print() {
    std::vector<Branch> roots;
    for (const StepImpact& step : impact_.steps) {
      if (step.name == impact_.table || step.fate == Fate::Broken) roots.push_back({label_of(step), &step});
    }
    for (const std::string& report : api::reports_that(impact_, &ReportImpact::is_broken_live))
      roots.push_back({fmt("report {}: its live query breaks", report)});
    print_branches(roots, "");
  }

 private:
  struct Branch {
    std::string label;
    const StepImpact* step = nullptr;
  };

  static std::string label_of(const StepImpact& step) {
    std::string label = fmt("{}: {}", step.name, to_text(step.fate));
    if (step.fate == Fate::Broken) return fmt("{}, because {} names the column", label, step.named_by);
    const char* effect = step.fate == Fate::Intact ? "with NULL in" : "and derives";
    if (!step.columns.empty()) label += fmt(", {} {}", effect, join(step.columns));
    if (step.steers) label += " (it joins, filters or groups on it)";
    return label;
  }

  std::vector<Branch> branches_of(const StepImpact& parent) const {
    std::vector<Branch> branches;
    for (const StepImpact& step : impact_.steps) {
      const bool is_reached = step.fate != Fate::Intact || !step.columns.empty();
      if (!contains(step.inputs, parent.name)) continue;
      if (is_reached) {
        branches.push_back({label_of(step), &step});
      } else if (parent.fate != Fate::Intact) {  // only a target of `publish` outlives its input
        branches.push_back({step.name + ": intact, but gets no new rows of it"});
      }
    }
    for (const ReportImpact& report : impact_.reports) {
      if (parent.fate != Fate::Intact && contains(report.reads, parent.name))
        branches.push_back({fmt("report {}: dropped", report.name)});
    }
    return branches;
  }

  void print_branches(const std::vector<Branch>& branches, const std::string& indent) {
    for (const Branch& branch : branches) {
      const bool is_last = &branch == &branches.back();
      const bool is_repeat = branch.step != nullptr && contains(shown_, branch.step->name);
      print_line(printable(
          fmt("{}{} {}", indent, is_last ? "└─" : "├─", is_repeat ? branch.step->name + ": as above" : branch.label)));
      if (branch.step == nullptr || is_repeat) continue;
      shown_.push_back(branch.step->name);
      print_branches(branches_of(*branch.step), indent + (is_last ? "   " : "│  "));
    }
  }

  const Impact& impact_;
  Names shown_;
};

int show_impact(const Arguments& arguments) {
  const Invocation invocation(arguments);
  const Impact impact = analysis::impact(invocation.context(), arguments.get("COLUMN"));
  if (arguments.has("--json")) {
    print_line(api::to_json(impact));
  } else if (invocation.format() != Format::Table) {
    print_table(rows_of(impact), invocation.format());
  } else {
    const std::string owner = impact.owner.empty() ? "" : fmt(" (owner: {})", impact.owner);
    print_line(printable(fmt("If {}.{} is lost{}", impact.table, impact.column, owner)));
    Tree(impact).print();
    const Names intact = api::steps_that_are(impact, Fate::Intact);
    if (!intact.empty()) print_line(printable("Intact: " + join(intact)));
  }
  return 0;
}

}  // namespace

Command impact_command() {
  return {"impact",
          "Show what the loss of a source's column would break",
          with_output_parameters({{"COLUMN", Arity::Required, "As SOURCE.TABLE.COLUMN"}}),
          {"granary impact crm.customers.city", "granary impact pos.sales.qty --json"},
          show_impact};
}

}  // namespace granary::cli
