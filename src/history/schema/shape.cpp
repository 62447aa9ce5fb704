#include "history/schema/shape.hpp"

#include <algorithm>

#include "history/schema/spelling.hpp"
#include "history/schema/types.hpp"
#include "history/schema/typing.hpp"
#include "sources/files/hints.hpp"

namespace granary::history {
namespace {

using sql::col;
using sql::Expr;

// With a map, `type` is the type of its values if they all fit it, and otherwise that of its codes.
bool types_the_values(Job& job, const project::CodeMap& map, const sql::Type& type) {
  std::vector<sql::Exprs> rows;
  for (const auto& [code, value] : map) {
    if (value) rows.push_back({sql::text(*value)});
  }
  const project::FileSettings plain;
  const Expr converted = Converter("UTC", plain).from_source(col("value"), "VARCHAR", type, {});
  return rows.empty() || job.session.count(sql::values({"value"}, rows).filter(sql::is_null(converted))) == 0;
}

void declare(Job& job, StoredColumn& column) {
  const project::ColumnSetting* setting = job.settings.column(column.name);
  const project::CodeMap* map = job.settings.map_of(column.name);
  column.excluded = job.settings.excludes(column.name);
  column.mapped_type = map == nullptr ? sql::Type() : text_type;
  column.declared = setting != nullptr && setting->type;
  if (column.declared) {
    const sql::Type type = resolve_type(job.session, *setting->type);
    const bool of_values = map != nullptr && types_the_values(job, *map, type);
    if (of_values) column.mapped_type = type;
    column.type = of_values ? text_type : type;
    column.settled = true;
  }
}

StoredColumn& column_named(Job& job, const std::string& name) {
  StoredColumn* column = job.state.column(name);
  if (column == nullptr) {
    column = &job.state.columns.emplace_back(StoredColumn{.name = name});
    declare(job, *column);
  }
  column->excluded = false;
  return *column;
}

void add_declared_columns(Job& job) {
  for (const project::ColumnSetting& setting : job.settings.table.columns) {
    if (!job.settings.excludes(setting.name.value)) column_named(job, setting.name.value);
  }
}

// The column that was collected under a name that this setting now takes `from`.
StoredColumn* earlier_name(Job& job, const project::ColumnSetting& setting) {
  for (const Text& name : setting.from) {
    StoredColumn* column = job.state.column(name.value);
    if (column != nullptr && job.settings.column(name.value) == nullptr &&
        !contains(job.before.identity.key, column->name)) {
      return column;
    }
  }
  return nullptr;
}

const StoredColumn* predecessor(const Job& job, size_t index) {
  return index < job.before.columns.size() ? &job.before.columns[index] : nullptr;
}

// Another spelling, `date_format` or `decimal` may make sense of the values that didn't fit.
bool needs_converting(const Job& job, const StoredColumn& old, const StoredColumn& column) {
  if (!old.settled || old.type != column.type) return old.settled;
  return old.has_unfit && (old.spelling != column.spelling || job.before.judged_by != job.settings.judging(job.state));
}

// The column's values and those that it can't hold, from its predecessor's.
std::pair<Expr, Expr> converted(const Job& job, const StoredColumn& old, const StoredColumn& column) {
  if (!old.settled) return {sql::null(column.type), sql::null("VARCHAR")};
  const Converter converter = job.settings.converter().spelled(column.spelling);
  const Expr value = col(old.name);
  const Expr unfit = old.has_unfit ? col(unfit_column(old.name)) : sql::null("VARCHAR");
  if (!needs_converting(job, old, column)) return {value, unfit};
  Expr result = converter.retyped(value, old.type, column.type);
  if (!column.declared && old.type != column.type && column.type.is_nested()) {
    // Inferred from JSON, a member that had no values may now be of any kind, and no cast leads there.
    result = old.values.has(Profile::nested) ? converter.from_source(converter.retyped(value, old.type, "VARCHAR"),
                                                                     "VARCHAR", column.type, {.declared = false})
                                             : sql::cast(value, column.type);
  }
  if (old.has_unfit) result = sql::coalesce({result, converter.from_source(unfit, "VARCHAR", column.type, {})});
  const Expr text = sql::coalesce({unfit, converter.retyped(value, old.type, "VARCHAR")});
  return {sql::cast(result, column.type), sql::if_else(was_lost(text, "VARCHAR", result), text, sql::null())};
}

// Whether its values are the same numbers, instants or objects in the new type, and keep their keys.
bool only_widens(const Job& job, const StoredColumn& old, const StoredColumn& column) {
  const auto both = [&](Family family) { return old.type.is(family) && column.type.is(family); };
  // The quarantine and meta.copy_keys have keys as text.
  if (contains(job.state.identity.key, column.name)) return both(Family::Integer);
  // A date becomes midnight on the source's clock.
  const bool is_zoned = job.settings.source.timezone.value != "UTC" && column.type.holds(Family::Timestamp);
  return (old.type.is_number() && column.type.is_number()) || both(Family::Timestamp) ||
         (!is_zoned &&
          ((old.type.is_moment() && column.type.is(Family::Timestamp)) || both(Family::List) || both(Family::Struct)));
}

// Gives the table the column in place, if its versions keep their meaning so. `value` is the column's converted value.
void alter_or_rewrite(Job& job, const StoredColumn* old, const StoredColumn& column, const Expr& value, bool is_blank) {
  const sql::TableName table = versions_table(job.settings.name());
  if (old == nullptr) {
    job.alterations.emplace_back(sql::AddColumn{table, {column.name, column.type}});
    return;
  }
  const bool is_retyped = old->type != column.type;
  const bool has_side_column = old->has_unfit || column.has_unfit || old->has_negative_zero;
  if (old->name != column.name || old->excluded != column.excluded ||
      (is_retyped && (has_side_column || column.declared || !(is_blank || only_widens(job, *old, column))))) {
    job.needs_rewrite = true;
  } else if (is_retyped) {
    const bool casts_exactly = !is_blank && old->type.is_exact() && column.type.is_exact();
    job.alterations.emplace_back(sql::ChangeType{table, {column.name, column.type}, casts_exactly ? Expr() : value});
  }
}

void warn_of_unread_list(Job& job) {
  const auto list = job.state.memory.find(sources::unread_list_key);
  if (list == job.state.memory.end() || job.before.memory.contains(list->first)) return;
  job.scratch.warn(
      fmt("a file is one JSON object, and is read as one row; if its rows are those of '{0}', set the "
          "table's `records: {0}`",
          list->second));
}

}  // namespace

void redeclare(Job& job) {
  if (job.state.judged_by == job.settings.judging(job.state)) return;
  for (const project::ColumnSetting& setting : job.settings.table.columns) {
    if (job.state.column(setting.name.value) != nullptr) continue;
    if (StoredColumn* column = earlier_name(job, setting)) column->name = setting.name.value;
  }
  for (StoredColumn& column : job.state.columns) {
    declare(job, column);
    // It was only ever a declaration, such as a misspelt one, and that has gone.
    if (column.since.empty() && job.settings.column(column.name) == nullptr &&
        !contains(job.state.key(), column.name)) {
      column.excluded = true;
    }
  }
  if (job.before.collected) add_declared_columns(job);
}

void take_in_columns(Job& job, const Staged& staged) {
  warn_of_unread_list(job);
  std::vector<const StagedColumn*> columns;
  for (const StagedColumn& news : staged.columns) {
    if (news.unnamed && news.values.is_empty()) continue;
    column_named(job, news.name);
    columns.push_back(&news);
  }
  // What a point means in 1.234 is judged by what the others show.
  std::ranges::stable_partition(columns, [](const StagedColumn* news) { return !may_be_thousands(news->values); });
  for (const StagedColumn* news : columns) take_in(job, staged, *news, column_named(job, news->name));
  add_declared_columns(job);
}

void reshape_versions(Job& job, const sql::Rel& versions) {
  if (!job.before.collected) return;
  sql::Fields fields = sql::fields_of(versions.columns());
  std::erase_if(fields, [&](const sql::Field& field) {
    return std::ranges::any_of(job.before.columns, [&](const StoredColumn& old) {
      return field.name == old.name || field.name == unfit_column(old.name);
    });
  });
  // Columns are never removed or moved, so each has its predecessor's position.
  for (size_t i = 0; i < job.state.columns.size(); ++i) {
    StoredColumn& column = job.state.columns[i];
    const StoredColumn* old = predecessor(job, i);
    const bool converts = old != nullptr && needs_converting(job, *old, column);
    if (converts && (old->type.is(Family::Text) || old->has_unfit)) {
      take_in_history(job, versions, col(old->type.is(Family::Text) ? old->name : unfit_column(old->name)), column);
    }
    // With no values, it may have had any type, and there may be no cast from that.
    const bool is_blank =
        old == nullptr || !old->settled || (converts && !old->has_unfit && !has_values(job, versions, old->name));
    const auto [value, unfit] = converted(job, is_blank ? StoredColumn{} : *old, column);
    fields.push_back({column.name, value});
    if (converts && !is_blank) {
      job.needs_rewrite = job.needs_rewrite || old->has_unfit;
      column.has_unfit = job.session.count(versions.filter(sql::not_null(unfit))) > 0;
    }
    alter_or_rewrite(job, old, column, value, is_blank);
    if (column.has_unfit) fields.push_back({unfit_column(column.name), unfit});
  }
  job.stored = versions.project(std::move(fields));
}

}  // namespace granary::history
