#include "analysis/summary.hpp"

#include <algorithm>

#include "analysis/periods.hpp"
#include "base/names.hpp"
#include "plan/layout.hpp"
#include "sql/walk.hpp"

namespace granary::analysis {
namespace {

using project::MeasureKind;
using sql::col;
using sql::Expr;
using sql::Rel;

const std::string latest_prefix = "_latest.";
const std::string latest_column = "_latest_period";

// A fact joined to the dimensions that some attributes need, and to no others.
class Star {
 public:
  Star(const project::Project& project, const project::Model& fact) : project_(project), tables_{{.model = &fact}} {}

  Expr column(const Attribute& attribute) {
    const size_t table = table_at({attribute.path.begin(), attribute.path.end() - 1});
    sql::Fields& fields = tables_[table].fields;
    if (!std::ranges::contains(fields, attribute.id(), &sql::Field::name))
      fields.push_back({attribute.id(), col(attribute.path.back())});
    return col(attribute.id());
  }

  Rel rows() const {
    Rel joined;
    for (const Table& table : tables_) {
      const Rel scan = sql::make({.kind = sql::RelKind::Scan, .fields = table.fields, .table = table.model->name});
      // No fact refers to a missing row, but a member may have no parent.
      const sql::JoinKind kind = table.roles.size() == 1 ? sql::JoinKind::Inner : sql::JoinKind::Left;
      joined = joined ? joined.join(kind, scan, table.condition) : scan;
    }
    return joined;
  }

 private:
  struct Table {
    Names roles;  // the way to it from the fact
    const project::Model* model = nullptr;
    sql::Fields fields;
    Expr condition;
  };

  size_t table_at(const Names& roles) {
    for (size_t i = 0; i < tables_.size(); ++i) {
      if (std::ranges::equal(tables_[i].roles, roles, same_name)) return i;
    }
    const Names before(roles.begin(), roles.end() - 1);
    const size_t child = table_at(before);
    const project::Role& role = *find_role(*tables_[child].model, roles.back());
    const project::Model& dimension = dimension_of(project_, role);
    const Expr reference = column({concat(before, {plan::role_column(role.name.value)})});
    tables_.push_back({roles, &dimension});
    const Expr key = column({concat(roles, {dimension.surrogate})});
    tables_.back().condition = sql::eq(reference, key);
    return tables_.size() - 1;
  }

  const project::Project& project_;
  std::vector<Table> tables_;
};

const char* function_of(MeasureKind kind) {
  switch (kind) {
    case MeasureKind::Count:
    case MeasureKind::Distinct:
      return "count";
    case MeasureKind::Avg:
      return "avg";
    case MeasureKind::Min:
      return "min";
    case MeasureKind::Max:
      return "max";
    default:
      return "sum";
  }
}

Expr aggregate_of(const Part& part, Star& star) {
  if (!part.argument) return sql::count_rows();
  sql::Fields columns;
  for (const std::string& name : sql::columns_in(part.argument)) columns.push_back({name, star.column({{name}})});
  return sql::make({.kind = sql::ExprKind::Aggregate,
                    .name = function_of(part.measure->kind),
                    .args = {sql::substitute(part.argument, columns)},
                    .distinct = part.measure->kind == MeasureKind::Distinct});
}

// Conditions on members alone have no say in which period is the latest, so that it is the same for every member.
Rel with_latest_period(const Question& question, const Periods& periods, const Basis& basis) {
  const Names filtered_dates = periods.dates_among(question.filtered);
  sql::Exprs on_dates = question.conditions;
  std::erase_if(on_dates, [&](const Expr& one) { return common(sql::columns_in(one), filtered_dates).empty(); });
  const Names dates = periods.dates_among(question.groups);
  sql::Fields groups;
  for (const std::string& date : dates) groups.push_back({latest_prefix + date, col(date)});
  const Rel latest =
      basis.rows.filter(sql::all_of(on_dates)).group(groups, {{latest_column, sql::aggregate("max", {basis.period})}});
  return basis.rows.join(sql::JoinKind::Inner, latest, sql::equal_on(dates, latest_prefix, true));
}

}  // namespace

Basis fact_basis(const project::Project& project, const Question& question, const Subject& subject) {
  Star star(project, *subject.fact);
  Basis basis;
  // A load narrows a cube's fact by the first dimension that is joined, and changes cluster by date.
  Attributes attributes = question.attributes();
  std::ranges::stable_partition(attributes, [&](const Attribute& attribute) {
    return attribute.path.size() > 1 && is_on_dates(project, *find_role(*subject.fact, attribute.path.front()));
  });
  for (const Attribute& attribute : attributes) star.column(attribute);
  for (const Part& part : subject.parts) basis.parts.push_back({part.column, aggregate_of(part, star)});
  if (subject.has(MeasureKind::Last)) basis.period = star.column(Periods(project, subject).column());
  basis.rows = star.rows();
  return basis;
}

Expr latest_period() {
  return col(latest_column);
}

Rel summary(const project::Project& project, const Question& question, const Subject& subject, const Basis& basis,
            const sql::Fields& more) {
  const Rel rows = basis.period ? with_latest_period(question, Periods(project, subject), basis) : basis.rows;
  sql::Fields groups;
  for (const Attribute& group : question.groups) groups.push_back({group.heading(), col(group.id())});
  sql::Fields totals = basis.parts;
  for (size_t i = 0; i < totals.size(); ++i) {
    if (subject.parts[i].measure->kind != MeasureKind::Last) continue;
    totals[i].value = sql::aggregate("sum", totals[i].value->args, sql::eq(basis.period, latest_period()));
  }
  totals.insert(totals.end(), more.begin(), more.end());
  return rows.filter(sql::all_of(question.conditions)).group(groups, totals);
}

Rel drill_across(const Question& question, const std::vector<Rel>& summaries) {
  if (summaries.size() == 1) return summaries.front();
  Names columns;
  for (const Rel& one : summaries) columns = united(columns, one.columns());
  std::vector<Rel> padded;
  for (const Rel& one : summaries) {
    sql::Fields nulls;
    for (const std::string& column : excluding(columns, one.columns())) nulls.push_back({column, sql::null()});
    padded.push_back(one.with(nulls).select(columns));
  }
  // A group has at most one value in each column.
  sql::Fields values;
  for (const std::string& column : excluding(columns, question.group_headings())) {
    values.push_back({column, sql::aggregate("max", {col(column)})});
  }
  return sql::union_all(padded).group(sql::fields_of(question.group_headings()), values);
}

sql::Fields answer_fields(const Question& question) {
  sql::Fields fields = sql::fields_of(question.group_headings());
  for (const Output& output : question.outputs) {
    Expr value = col(output.parts.front());
    if (output.parts.size() == 2)
      value = sql::infix(value, "/", sql::call("nullif", {col(output.parts.back()), sql::integer(0)}));
    fields.push_back({output.heading, value});
  }
  return fields;
}

}  // namespace granary::analysis
