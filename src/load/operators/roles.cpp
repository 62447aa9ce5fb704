#include "load/operators/roles.hpp"

#include "load/kinds/date_dimension.hpp"
#include "load/kinds/dimension.hpp"
#include "load/kinds/junk_dimension.hpp"
#include "load/kinds/time_dimension.hpp"
#include "load/kinds/versions.hpp"
#include "load/operators/row_time.hpp"
#include "load/operators/surrogates.hpp"
#include "plan/derive/slices.hpp"
#include "sql/walk.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

const std::string member_prefix = "_member.";

// The instant whose version a row takes: within the time that versions tile, and its last for the current version.
Expr lookup_time(const plan::Layout& fact, const plan::Role& role) {
  Expr last = sql::literal("9999-12-30 23:59:59.999999", "TIMESTAMP");
  if (role.time.empty()) return last;
  const Expr time = row_time(fact, role.time);
  return sql::call("greatest", {sql::call("least", {sql::coalesce({time, last}), last}), first_valid_from()});
}

Expr computed_key(const plan::Layout& fact, const plan::Role& role) {
  const std::string& column = role.by.front();
  const std::string purpose = fmt("the role '{}'", role.name);
  const Expr key = role.kind == project::ModelKind::DateDimension ? date_key_of(date_in(fact, column, purpose))
                                                                  : time_key_of(time_of_day_in(fact, column, purpose));
  return sql::coalesce({key, sql::integer(unknown_key)});
}

// The row's natural key, in the dimension's types. A value that those can't hold is an error, not another member.
sql::Fields natural_key(const plan::Layout& fact, const plan::Role& role, const plan::Layout& dimension) {
  sql::Fields key;
  for (size_t i = 0; i < role.by.size(); ++i) {
    const Expr by = col(role.by[i]);
    const std::string& own = fact.type_of(role.by[i]);
    const std::string& wanted = dimension.type_of(dimension.natural_key[i]);
    const Expr fits = sql::same(sql::try_cast(sql::try_cast(by, wanted), own), by);
    const Expr refusal = sql::call(
        "error", {sql::call("concat",
                            {sql::text(fmt("the role '{}' has {} = ", role.name, role.by[i])), sql::cast(by, "VARCHAR"),
                             sql::text(fmt(", which the {} key of {} can't hold; give both one type, with "
                                           "`columns` or a cast in the query",
                                           wanted, role.dimension.text()))})});
    key.push_back(
        {dimension.natural_key[i], own == wanted ? by : sql::if_else(fits, sql::try_cast(by, wanted), refusal)});
  }
  return key;
}

Expr is_member(const sql::Fields& key, const plan::Layout& dimension) {
  sql::Exprs tests;
  for (const sql::Field& part : key)
    tests.push_back((dimension.is_junk() ? sql::same : sql::eq)(part.value, col(member_prefix + part.name)));
  return sql::all_of(tests);
}

const Draft& dimension_for(const plan::Role& role, const DimensionOf& dimension_of) {
  const Draft* dimension = dimension_of(role.dimension);
  if (dimension == nullptr || dimension->layout.natural_key.size() != role.by.size()) {
    throw failed(fmt("the role '{}' doesn't fit the key of {}", role.name, role.dimension.text()));
  }
  return *dimension;
}

// The columns of `members` have member_prefix.
Rel with_key_from(const Rel& rows, const plan::Layout& fact, const plan::Role& role, const plan::Layout& dimension,
                  const Rel& members, sql::Exprs conditions = {}) {
  conditions.insert(conditions.begin(), is_member(natural_key(fact, role, dimension), dimension));
  Expr key = col(member_prefix + dimension.key.front());
  if (!dimension.is_junk()) key = sql::if_else(sql::any_is_null(role.by), sql::integer(unknown_key), key);
  return rows.join(JoinKind::Left, members, sql::all_of(conditions))
      .with({{role.column(), key}})
      .select(sql::united(rows.columns(), {role.column()}));
}

Rel with_version_key(engine::ScratchSpace& scratch, const Rel& rows, const plan::Layout& fact, const plan::Role& role,
                     const plan::Layout& dimension, const Rel& versions, bool may_be_crowded) {
  const plan::Timed members{versions, member_prefix + valid_from, member_prefix + valid_to};
  const Expr time = col(member_prefix + "_wanted_at");
  plan::Matches matches;
  for (const sql::Field& part : natural_key(fact, role, dimension))
    matches.push_back({part.value, col(member_prefix + part.name)});
  const plan::Timed timed{rows.with({{time->name, lookup_time(fact, role)}}), time->name};
  const plan::Sliced sides =
      may_be_crowded ? plan::sliced_by_start(scratch, timed, members, matches) : plan::Sliced{timed, members};
  const Expr holds = sides.meet({sql::infix(time, ">=", col(members.from)), sql::infix(time, "<", col(members.until))});
  return with_key_from(sides.ours.rows, fact, role, dimension, sides.theirs.rows, {holds})
      .select(sql::united(rows.columns(), {role.column()}));
}

}  // namespace

Rel with_computed_key(const Rel& rows, const plan::Layout& fact, const plan::Role& role) {
  return rows.with({{role.column(), computed_key(fact, role)}});
}

Rel with_role_key(engine::ScratchSpace& scratch, const Rel& rows, const plan::Layout& fact, const plan::Role& role,
                  const DimensionOf& dimension_of, const engine::Scratch& few) {
  if (role.is_computed()) return with_computed_key(rows, fact, role);
  const Draft& dimension = dimension_for(role, dimension_of);
  const plan::Layout& layout = dimension.layout;
  Names needed = concat(layout.natural_key, layout.key);
  if (layout.has_versions) needed = concat(needed, {valid_from, valid_to});
  Rel members = (layout.is_junk() ? without_unknown(layout, dimension.rows()) : dimension.rows()).select(needed);
  if (few.rows && !layout.is_junk())
    members =
        sql::matching(JoinKind::Semi, members, few.rows.project(natural_key(fact, role, layout)), layout.natural_key);
  members = members.prefixed(member_prefix);
  return layout.has_versions ? with_version_key(scratch, rows, fact, role, layout, members,
                                                !few.rows || few.count > plan::uncrowded_rows)
                             : with_key_from(rows, fact, role, layout, members);
}

Rel with_parent_key(const Rel& rows, const plan::Layout& child, const plan::Role& role, const DimensionOf& dimension_of,
                    const sql::TableName& versions) {
  const plan::Layout& parent = dimension_for(role, dimension_of).layout;
  return with_key_from(rows, child, role, parent,
                       sql::scan(versions, concat(parent.natural_key, parent.key)).prefixed(member_prefix));
}

void infer_missing(engine::ScratchSpace& scratch, const Rel& stored, const plan::Layout& fact,
                   const std::vector<plan::Role>& roles, const DimensionOf& dimension_of) {
  for (const plan::Role& role : roles) {
    const Expr is_missing = sql::is_null(col(role.column()));
    if (role.is_computed() ||
        scratch.engine().query(stored.filter(is_missing).select({role.column()}).first(1)).empty())
      continue;
    Draft& dimension = *dimension_of(role.dimension);
    const sql::Fields key = natural_key(fact, role, dimension.layout);
    const Rel members = (dimension.layout.is_junk() ? add_combinations : infer_members)(
        scratch, dimension, stored.filter(is_missing).group(key));
    scratch.engine().execute(
        sql::Update{.table = stored->table,
                    .assignments = {{role.column(), col(member_prefix + dimension.layout.key.front())}},
                    .condition = sql::all_of({is_missing, is_member(key, dimension.layout)}),
                    .matches = members.prefixed(member_prefix)});
  }
}

Rel displaced_rows(const Rel& rows, const plan::Layout& fact, const plan::Role& role, const Displaced& displaced) {
  if (displaced.all) return rows;
  if (!displaced.versions) return {};
  Rel candidates = rows;
  if (const Expr is_late =
          displaced.earliest && !role.time.empty() ? may_be_from(fact, role.time, *displaced.earliest) : Expr{})
    candidates = sql::union_all({rows.filter(is_late), rows.filter(sql::is_null(col(role.time)))});
  return candidates.join(JoinKind::Semi, displaced.versions,
                         sql::all_of({sql::eq(col(role.column()), col(displaced_key)),
                                      sql::infix(lookup_time(fact, role), ">=", col(displaced_since))}));
}

}  // namespace granary::load
