#include "load/operators/surrogates.hpp"

#include <algorithm>

#include "format/tables.hpp"
#include "load/kinds/versions.hpp"
#include "sql/walk.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::Rel;

Expr dimension_name(const sql::TableName& dimension) {
  return sql::text(lower(dimension.name));
}

Expr is_of(const sql::TableName& dimension) {
  return sql::eq(col("dimension"), dimension_name(dimension));
}

// What tells apart the rows that have keys of their own. A junk dimension has no versions.
Names version_of(const plan::Layout& layout) {
  return layout.is_junk() ? layout.natural_key : concat(layout.natural_key, {valid_from});
}

// Each has the columns of version_of(), and the surrogate key.
std::vector<Rel> known_keys(const Draft& draft, const plan::Layout& next, const Rel& held) {
  std::vector<Rel> known;
  const Names dating = sql::excluding(version_of(next), next.natural_key);
  if (held) known.push_back(members_as(draft, next, held, concat(dating, draft.layout.key)));
  Fields fields;
  sql::Exprs fits;
  for (const std::string& column : next.natural_key) {
    const Expr part = sql::call("list_extract", {col("member"), sql::integer(std::ssize(fields) + 1)});
    fields.push_back({column, sql::try_cast(part, next.type_of(column))});
    // Under another type, '1.5' would be taken for 2.
    fits.push_back(sql::same(sql::cast(fields.back().value, "VARCHAR"), part));
  }
  for (const std::string& column : dating) fields.push_back({column, col(column)});
  fields.push_back({next.key.front(), col("surrogate")});
  if (draft.tally.has_retired_keys) {
    known.push_back(
        format::retired_keys_table.rows().filter(is_of(draft.table())).filter(sql::all_of(fits)).project(fields));
  }
  if (draft.retired) known.push_back(draft.retired.filter(sql::all_of(fits)).project(fields));
  return known;
}

}  // namespace

Expr stored_unknown_key() {
  return sql::cast(sql::integer(unknown_key), "BIGINT");
}

Rel without_unknown(const plan::Layout& layout, const Rel& rows) {
  return rows.filter(sql::infix(col(layout.key.front()), "<>", sql::integer(unknown_key)));
}

Rel unknown_member(const sql::Columns& columns) {
  Fields fields;
  for (const sql::Column& column : columns) fields.push_back({column.name, unknown_value(column)});
  fields.front().value = stored_unknown_key();
  return sql::unit().project(fields);
}

bool carry_keys_over(Draft& draft, const plan::Layout& next) {
  const plan::Layout& old = draft.layout;
  // The order of a key's columns is no part of what it means, but it is of how retired keys are stored.
  const bool is_same = old.kind == next.kind && std::ranges::equal(old.natural_key, next.natural_key, same_name);
  if (!is_same && draft.tally.has_retired_keys) {
    draft.forgets_retired = true;
    draft.tally.has_retired_keys = false;
  }
  const auto has_same_type = [&](const std::string& column) { return old.type_of(column) == next.type_of(column); };
  const bool carries = is_same && draft.exists();
  // Under another type, a fact's value may find another member, or none.
  draft.displaced.all = !carries || !std::ranges::all_of(next.natural_key, has_same_type);
  return carries;
}

Rel members_as(const Draft& draft, const plan::Layout& next, const Rel& rows, const Names& others) {
  Fields fields;
  sql::Exprs fits;
  for (const std::string& column : next.natural_key) {
    const sql::Column& stored = *sql::find_column(draft.layout.columns, column);
    const std::string& type = next.type_of(column);
    fields.push_back({column, stored.type == type ? col(stored.name) : sql::try_cast(col(stored.name), type)});
    if (stored.type == type) continue;
    const Expr value = fields.back().value;
    fits.push_back(next.is_junk() ? sql::same(sql::try_cast(value, stored.type), col(stored.name))
                                  : sql::not_null(value));
  }
  for (const std::string& column : others) fields.push_back({column, col(column)});
  return rows.filter(sql::all_of(fits)).project(fields);
}

Rel with_surrogates(const Draft& draft, const plan::Layout& next, const Rel& versions, const Rel& held) {
  const std::string& surrogate = next.key.front();
  const Names version = version_of(next);
  const std::string rank = "_surrogate.rank";
  const Expr fresh = sql::infix(sql::integer(draft.tally.last_surrogate), "+", sql::cast(col(rank), "BIGINT"));
  // Numbered in the order of the natural key: the same input then gives the same keys, and zone maps serve both.
  const std::vector<Rel> known = known_keys(draft, next, held);
  if (known.empty()) {
    return versions.window({{rank, sql::over(sql::call("row_number", {}), {}, sql::ascending(version))}})
        .with({{surrogate, fresh}})
        .select(sql::names_of(next.columns));
  }
  const std::string prefix = "_known.";
  const Rel keys = sql::union_all(known)
                       .renamed(concat(version, {surrogate}))
                       .group(sql::fields_of(version), {{surrogate, sql::aggregate("min", {col(surrogate)})}});
  // A running count with a FILTER takes DuckDB quadratic time.
  const Expr lacking_so_far = sql::aggregate("sum", {sql::cast(sql::is_null(col(prefix + surrogate)), "INTEGER")});
  return versions.join(sql::JoinKind::Left, keys.prefixed(prefix), sql::equal_on(version, prefix, next.is_junk()))
      .window({{rank, sql::over(lacking_so_far, {}, sql::ascending(version), sql::rows_so_far())}})
      .with({{surrogate, sql::coalesce({col(prefix + surrogate), fresh})}})
      .select(sql::names_of(next.columns));
}

void count_surrogates(engine::ScratchSpace& scratch, Draft& draft, const plan::Layout& next, const Rel& stored) {
  const engine::Row highest = scratch.summary(stored, {sql::aggregate("max", {col(next.key.front())})});
  draft.tally.last_surrogate = std::max(draft.tally.last_surrogate, engine::to_integer(highest[0]));
}

Rel retired_keys(const sql::TableName& dimension, const plan::Layout& layout, const Rel& rows) {
  sql::Exprs parts;
  for (const std::string& column : layout.natural_key) parts.push_back(sql::cast(col(column), "VARCHAR"));
  const Expr surrogate = col(layout.key.front());
  return without_unknown(layout, rows)
      .project({{"dimension", dimension_name(dimension)},
                {"member", sql::call("list_value", parts)},
                {valid_from, layout.is_junk() ? first_valid_from() : col(valid_from)},
                {"surrogate", surrogate}});
}

sql::Statements retirement(const Draft& draft) {
  sql::Statements statements;
  if (draft.forgets_retired)
    statements.emplace_back(sql::Delete{format::retired_keys_table.name, is_of(draft.table())});
  if (draft.retired) statements.emplace_back(sql::Insert{format::retired_keys_table.name, draft.retired});
  return statements;
}

}  // namespace granary::load
