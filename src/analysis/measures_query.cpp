#include <algorithm>

#include "analysis/cube.hpp"
#include "analysis/report.hpp"
#include "sql/print.hpp"
#include "warehouse/decision.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::analysis {
namespace {

using warehouse::Warehouse;

std::vector<Text> items_of(const Names& lists) {
  std::vector<Text> items;
  for (const std::string& list : lists) {
    for (const std::string& item : split_list(list)) items.push_back({item});
  }
  return items;
}

// Whether it holds what its query gives over the published tables. It doesn't matter if those are behind their sources.
bool is_in_step(Warehouse& warehouse, const compile::Node& cube, const compile::Clock& clock) {
  const auto published = [&](const sql::TableName& table) -> warehouse::Standing {
    return {.mark = {warehouse.state().of(table).version}, .is_model = true};
  };
  return !warehouse::decide(cube, warehouse.state().of(cube.name()), clock, published).is_due();
}

std::vector<Cube> usable_cubes_by_size(Warehouse& warehouse, const compile::Clock& clock) {
  std::vector<const compile::Node*> nodes = warehouse.graph().order();
  std::erase_if(nodes, [&](const auto* node) { return !node->model->cube || !is_in_step(warehouse, *node, clock); });
  std::ranges::stable_sort(nodes, {}, [&](const auto* node) { return warehouse.state().of(node->name()).tally.rows; });
  std::vector<Cube> cubes;
  for (const compile::Node* node : nodes)
    cubes.emplace_back(warehouse.context().project, warehouse.database(), *node->model);
  return cubes;
}

}  // namespace

std::string measures_query(const warehouse::Context& context, const Request& request) {
  Warehouse warehouse(context, warehouse::Access::Read);
  const compile::Clock clock = warehouse.clock_at(context.clock);
  const QuestionReader reader(context.project, warehouse.database(), [&](const sql::TableName& table) {
    return sql::names_of(warehouse.state().of(table).layout.columns);
  });
  Question question = reader.read(items_of(request.measures), items_of(request.by));
  if (request.where) {
    const auto file = std::make_shared<SourceFile>("--where", *request.where);
    reader.add_filter(question, {file->text, {file, 0}}, clock);
  }
  const std::vector<Cube> cubes = usable_cubes_by_size(warehouse, clock);
  std::vector<sql::Rel> summaries;
  for (const Subject& subject : question.subjects) {
    std::optional<Basis> basis;
    for (auto cube = cubes.begin(); !basis && cube != cubes.end(); ++cube) basis = cube->basis_for(question, subject);
    if (!basis) basis = fact_basis(context.project, question, subject);
    summaries.push_back(summary(context.project, question, subject, *basis));
  }
  warehouse.require_file();
  for (const Subject& subject : question.subjects) {
    if (warehouse.state().of(subject.fact->name).exists) continue;
    throw failed(fmt("{} has not been loaded yet", subject.fact->name.text()), "`granary run` loads it");
  }
  const sql::Rel rows = drill_across(question, summaries).project(answer_fields(question));
  return sql::to_duckdb(question.groups.empty() ? rows : rows.sorted(sql::ascending(question.group_headings())));
}

}  // namespace granary::analysis
