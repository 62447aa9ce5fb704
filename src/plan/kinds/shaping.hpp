#pragma once

#include "plan/kinds/kind.hpp"

// What the kinds of model share in checking their settings and shaping their tables. Each throws an Error of kind
// Invalid.
namespace granary::plan {

// As the query spells them.
std::string column_named(const Text& name, const Names& columns);
Names columns_named(const std::vector<Text>& names, const Names& columns);

// The key, as far as the query gives it.
Names grain_of(const project::Model& model, const Names& columns);

// Throws if the query has a column with the name of one that Granary adds. `mend` goes after the usual one.
void refuse_column(const project::Model& model, const Names& columns, const std::string& added,
                   const std::string& mend = {});

// `added` are the columns that the table has, and a role can use, beside those of the query.
void check_role_names(const project::Model& model, const Names& columns, const Names& added = {});

// `time` is the column by which a row finds a dimension's version.
void add_roles(const Graph& graph, BoundModel& bound, const std::string& time);

// Throws unless it is known whether the column holds instants or local times.
void require_known_time(const Layout& layout, const Text& column);

// An expression over the table's rows, whose types are checked too.
sql::Expr bind_over(const Binding& binding, const Text& text, const sql::Columns& columns, const TimeKinds& kinds,
                    bool is_predicate);

// For a dimension with no query. The first column is its surrogate key.
void shape_generated(BoundModel& bound, sql::Columns columns);

}  // namespace granary::plan
