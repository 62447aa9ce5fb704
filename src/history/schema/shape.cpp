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
bool types_the_values(Job& job, const project::CodeMap& map, const std::string& type) {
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
  column.mapped_type = map == nullptr ? "" : "VARCHAR";
  column.declared = setting != nullptr && setting->type;
  if (column.declared) {
    const std::string type = resolve_type(job.session, *setting->type);
    const bool of_values = map != nullptr && types_the_values(job, *map, type);
    if (of_values) column.mapped_type = type;
    column.type = of_values ? "VARCHAR" : type;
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
  if (!column.declared && old.type != column.type && is_nested(column.type)) {
    // Inferred from JSON, a member that had no values may now be of any kind, and no cast leads there.
    result = old.values.has(Profile::nested) ? converter.from_source(converter.retyped(value, old.type, "VARCHAR"),
                                                                     "VARCHAR", column.type, {.declared = false})
                                             : sql::cast(value, column.type);
  }
  if (old.has_unfit) result = sql::coalesce({result, converter.from_source(unfit, "VARCHAR", column.type, {})});
  const Expr text = sql::coalesce({unfit, converter.retyped(value, old.type, "VARCHAR")});
  return {sql::cast(result, column.type), sql::if_else(was_lost(text, "VARCHAR", result), text, sql::null())};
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
    job.reshaped = job.reshaped || old == nullptr || old->name != column.name || old->type != column.type ||
                   old->settled != column.settled || old->excluded != column.excluded;
    const bool converts = old != nullptr && needs_converting(job, *old, column);
    if (converts && (old->type == "VARCHAR" || old->has_unfit)) {
      take_in_history(job, versions, col(old->type == "VARCHAR" ? old->name : unfit_column(old->name)), column);
    }
    // With no values, it may have had any type, and there may be no cast from that.
    const bool is_blank = old == nullptr || (converts && !old->has_unfit && !has_values(job, versions, old->name));
    const auto [value, unfit] = converted(job, is_blank ? StoredColumn{} : *old, column);
    fields.push_back({column.name, value});
    if (converts && !is_blank) {
      job.reshaped = true;
      column.has_unfit = job.session.count(versions.filter(sql::not_null(unfit))) > 0;
    }
    if (column.has_unfit) fields.push_back({unfit_column(column.name), unfit});
  }
  job.stored = versions.project(std::move(fields));
}

}  // namespace granary::history
