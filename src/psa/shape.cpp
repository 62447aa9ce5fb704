#include "psa/shape.hpp"

#include <algorithm>

#include "psa/spelling.hpp"
#include "psa/types.hpp"

namespace granary::psa {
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

// A type that holds both, as the engine merges lists and structs. The first if there is none.
std::string merged_type(Job& job, const std::string& first, const std::string& second) {
  try {
    return job.session.describe(sql::values({"both"}, {{sql::coalesce({sql::null(first), sql::null(second)})}}))[0]
        .type;
  } catch (const engine::SqlError&) {
    return first;
  }
}

// How many of the column's staged texts are not of this type.
int64_t misfits(Job& job, const Staged& staged, const std::string& column, const Expr& converted) {
  return job.session.count(staged.pieces.back().rows.filter(
      sql::all_of({sql::is_null(col(malformed_column)), was_lost(col(column), "VARCHAR", converted)})));
}

std::string first_type(Job& job, const Staged& staged, const StagedColumn& column) {
  const project::FileSettings& file = job.settings.table.file;
  // Codes are compared as text, and a later one may be a word.
  if (job.settings.map_of(column.name) != nullptr) return "VARCHAR";
  const std::string type = narrowest_type(column.values);
  if (file.date_format && (type == "VARCHAR" || type == "BIGINT" || type == "DATE")) {
    const std::string& format = file.date_format->value;
    for (const std::string& time :
         format.contains("%H") || format.contains("%I") ? Names{"TIMESTAMP"} : Names{"DATE", "TIMESTAMP"}) {
      Expr converted = job.settings.converter().from_source(col(column.name), "VARCHAR", time, {});
      if (type == "BIGINT") {
        // A number is a date only if it is spelled in full: 20240301, but not 2431.
        const Expr parsed = sql::call("try_strptime", {col(column.name), sql::text(format)});
        converted = sql::if_else(sql::eq(sql::call("strftime", {parsed, sql::text(format)}), col(column.name)),
                                 converted, sql::null());
      }
      if (misfits(job, staged, column.name, converted) == 0) return time;
    }
  }
  if (type == "VARCHAR") warn_of_text(job, column);
  warn_of_thousands(job, column);
  return type;
}

void take_in(Job& job, const Staged& staged, const StagedColumn& news, StoredColumn& column) {
  column.optional = column.optional || news.omitted;
  for (const std::string& source_type : news.source_types) {
    const std::string type = stored_type(source_type);
    // Where values need not keep to their declared type, a time is one only if they are spelled as times.
    if (!news.is_typed && is_time(type) && news.values.has(Profile::numbers)) continue;
    if (!column.settled) {
      column.type = type;
      column.settled = true;
    }
    if (!news.is_typed) continue;
    const Profile values = profile_of(type);
    if (!column.declared && type != column.type) {
      column.type = is_nested(type) && is_nested(column.type) ? merged_type(job, column.type, type)
                                                              : widened(column.type, column.values, values);
    }
    column.values.merge(values);
  }
  if (news.values.is_empty()) return;
  if (!column.settled) {
    column.type = first_type(job, staged, news);
    column.settled = true;
  } else if (!column.declared) {
    column.type = widened(column.type, column.values, news.values);
    if (column.type == "DATE" && job.settings.table.file.date_format && news.values.has(Profile::LocalDate)) {
      const auto misfits_as = [&](const std::string& type) {
        return misfits(job, staged, news.name,
                       job.settings.converter().from_source(col(news.name), "VARCHAR", type, {}));
      };
      if (misfits_as("TIMESTAMP") < misfits_as("DATE")) column.type = "TIMESTAMP";
    }
  }
  warn_of_misfits(job, news, column.type);
  column.values.merge(news.values);
}

// Another `date_format` or `decimal` may make sense of the values that didn't fit.
bool needs_converting(const Job& job, const StoredColumn& old, const StoredColumn& column) {
  return old.settled &&
         (old.type != column.type || (old.has_unfit && job.before.judged_by != job.settings.judging(job.state)));
}

// The column's values and those that it can't hold, from its predecessor's.
std::pair<Expr, Expr> converted(const Job& job, const StoredColumn& old, const StoredColumn& column) {
  if (!old.settled) return {sql::null(column.type), sql::null("VARCHAR")};
  const Converter converter = job.settings.converter();
  const Expr value = col(old.name);
  const Expr unfit = old.has_unfit ? col(unfit_column(old.name)) : sql::null("VARCHAR");
  if (!needs_converting(job, old, column)) return {value, unfit};
  Expr result = converter.from_store(value, old.type, column.type);
  if (!column.declared && old.type != column.type && is_nested(column.type)) {
    // Inferred from JSON, a member that had no values may now be of any kind, and no cast leads there.
    result = old.values.has(Profile::List | Profile::Object)
                 ? converter.from_source(as_text(value, old.type), "VARCHAR", column.type, {.declared = false})
                 : sql::cast(value, column.type);
  }
  if (old.has_unfit) result = sql::coalesce({result, converter.from_source(unfit, "VARCHAR", column.type, {})});
  const Expr text = sql::coalesce({unfit, converter.from_store(value, old.type, "VARCHAR")});
  return {sql::cast(result, column.type), sql::if_else(was_lost(text, "VARCHAR", result), text, sql::null())};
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
  for (const StagedColumn& news : staged.columns) {
    if (news.unnamed && news.values.is_empty()) continue;
    take_in(job, staged, news, column_named(job, news.name));
  }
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
    const auto [value, unfit] = converted(job, old == nullptr ? StoredColumn{} : *old, column);
    fields.push_back({column.name, value});
    if (old != nullptr && needs_converting(job, *old, column)) {
      job.reshaped = true;
      column.has_unfit = job.session.count(versions.filter(sql::not_null(unfit))) > 0;
    }
    if (column.has_unfit) fields.push_back({unfit_column(column.name), unfit});
  }
  job.stored = versions.project(std::move(fields));
}

}  // namespace granary::psa
