#include "compile/tables/roles.hpp"

#include "compile/tables/date_dimension.hpp"
#include "compile/tables/dimension.hpp"
#include "compile/tables/surrogates.hpp"
#include "compile/tables/versions.hpp"
#include "sql/walk.hpp"

namespace granary::compile {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

const std::string member_prefix = "_member.";

// Through text, so that a column whose type was guessed from nothing but NULLs is no obstacle.
Expr converted(const Layout& fact, const std::string& column, const std::string& type) {
  const std::string& own = fact.type_of(column);
  if (own == type) return col(column);
  return sql::cast(own == "DATE" || own.starts_with("TIMESTAMP") ? col(column) : sql::cast(col(column), "VARCHAR"),
                   type);
}

// The instant whose version a row takes: within the time that versions tile, and its last for the current version.
Expr lookup_time(const Layout& fact, const Role& role) {
  Expr last = sql::literal("9999-12-30 23:59:59.999999", "TIMESTAMP");
  if (role.time.empty()) return last;
  Expr time = converted(fact, role.time, "TIMESTAMP");
  if (fact.type_of(role.time) == "DATE" && fact.timezone != "UTC") {
    time = sql::cast(sql::call("timezone", {sql::text(fact.timezone), time}), "TIMESTAMP");
  }
  return sql::call("greatest", {sql::call("least", {sql::coalesce({time, last}), last}), first_valid_from()});
}

Expr date_key(const Layout& fact, const Role& role) {
  const std::string& column = role.by.front();
  Expr date = converted(fact, column, "DATE");
  if (fact.type_of(column).starts_with("TIMESTAMP") && fact.timezone != "UTC") {
    const Expr instant = sql::cast(converted(fact, column, "TIMESTAMP"), "TIMESTAMP WITH TIME ZONE");
    date = sql::cast(sql::call("timezone", {sql::text(fact.timezone), instant}), "DATE");
  }
  return sql::coalesce({date_key_of(date), sql::integer(unknown_key)});
}

// The row's natural key, in the dimension's types. A value that those can't hold is an error, not another member.
sql::Fields natural_key(const Layout& fact, const Role& role, const Layout& dimension) {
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

Expr is_member(const sql::Fields& key) {
  sql::Exprs tests;
  for (const sql::Field& part : key) tests.push_back(sql::eq(part.value, col(member_prefix + part.name)));
  return sql::all_of(tests);
}

}  // namespace

Rel with_role_key(const Rel& rows, const Layout& fact, const Role& role, const DimensionOf& dimension_of,
                  const Rel& few) {
  if (role.is_date) return rows.with({{role.column(), date_key(fact, role)}});
  const Draft* dimension = dimension_of(role.dimension);
  if (dimension == nullptr || dimension->layout.natural_key.size() != role.by.size()) {
    throw failed(fmt("the role '{}' doesn't fit the key of {}", role.name, role.dimension.text()));
  }
  const Layout& layout = dimension->layout;
  Names needed = concat(layout.natural_key, layout.key);
  Expr condition = is_member(natural_key(fact, role, layout));
  if (layout.has_versions) {
    const Expr time = lookup_time(fact, role);
    needed = concat(needed, {valid_from, valid_to});
    condition = sql::all_of({condition, sql::infix(time, ">=", col(member_prefix + valid_from)),
                             sql::infix(time, "<", col(member_prefix + valid_to))});
  }
  const Expr key =
      sql::if_else(sql::any_is_null(role.by), sql::integer(unknown_key), col(member_prefix + layout.key.front()));
  Rel members = dimension->rows().select(needed);
  if (few)
    members = sql::matching(JoinKind::Semi, members, few.project(natural_key(fact, role, layout)), layout.natural_key);
  return rows.join(JoinKind::Left, members.prefixed(member_prefix), condition)
      .with({{role.column(), key}})
      .select(sql::united(rows.columns(), {role.column()}));
}

void infer_missing(Workbench& bench, const Rel& stored, const Layout& fact, const std::vector<Role>& roles,
                   const DimensionOf& dimension_of) {
  for (const Role& role : roles) {
    const Expr is_missing = sql::is_null(col(role.column()));
    if (role.is_date || bench.engine().query(stored.filter(is_missing).select({role.column()}).first(1)).empty())
      continue;
    Draft& dimension = *dimension_of(role.dimension);
    const sql::Fields key = natural_key(fact, role, dimension.layout);
    const Rel members = infer_members(bench, dimension, stored.filter(is_missing).group(key));
    bench.engine().execute(
        sql::Update{.table = stored->table,
                    .assignments = {{role.column(), col(member_prefix + dimension.layout.key.front())}},
                    .condition = sql::all_of({is_missing, is_member(key)}),
                    .matches = members.prefixed(member_prefix)});
  }
}

Rel displaced_rows(const Rel& rows, const Layout& fact, const Role& role, const Displaced& displaced) {
  if (displaced.all) return rows;
  if (!displaced.versions) return {};
  Rel candidates = rows;
  if (displaced.earliest && !role.time.empty() && contains({"DATE", "TIMESTAMP"}, fact.type_of(role.time))) {
    // Plain tests of the stored column, for the zone maps. A date starts up to a day off UTC.
    const std::string& type = fact.type_of(role.time);
    const Instant bound = *displaced.earliest - std::chrono::days(type == "DATE" ? 1 : 0);
    candidates = sql::union_all({rows.filter(sql::infix(col(role.time), ">=", sql::cast(sql::instant(bound), type))),
                                 rows.filter(sql::is_null(col(role.time)))});
  }
  return candidates.join(JoinKind::Semi, displaced.versions,
                         sql::all_of({sql::eq(col(role.column()), col(displaced_key)),
                                      sql::infix(lookup_time(fact, role), ">=", col(displaced_since))}));
}

}  // namespace granary::compile
