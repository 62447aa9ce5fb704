#include "history/schema/drift.hpp"

#include <algorithm>

#include "base/natural_order.hpp"
#include "history/intake/arrival.hpp"
#include "plan/bind/expression.hpp"
#include "sql/walk.hpp"

namespace granary::history {
namespace {

using project::Extract;

// Where a part stands among the table's others. Never empty.
std::string order_of(const sources::Part& part) {
  return part.date ? to_text(*part.date) : part.name;
}

// A part with no header and no row, such as an empty JSON list, says nothing about columns.
bool is_silent(const StagedPart& part) {
  return part.source_names.empty();
}

Names unknown_columns(const Job& job, const StagedPart& part) {
  Names unknown;
  for (const std::string& name : part.columns) {
    const StoredColumn* known = job.before.column(name);
    const StoredColumn* staged = job.state.column(name);
    const bool came_earlier =
        staged != nullptr && !staged->since.empty() && comes_before(staged->since, order_of(part.read.part));
    if ((known != nullptr ? known->vanished : !came_earlier) && job.settings.column(name) == nullptr)
      unknown.push_back(name);
  }
  return unknown;
}

// Of the part's columns, the one that `column` has most likely become.
std::optional<std::string> likely_new_name(const Job& job, const StagedPart& part, const std::string& column) {
  const Names unknown = unknown_columns(job, part);
  if (auto near = nearest(column, unknown)) return near;
  if (!job.before.collected || unknown.empty()) return std::nullopt;
  const Names known = job.before.column_names();
  const auto position = static_cast<size_t>(std::ranges::find(known, column) - known.begin());
  return position < part.columns.size() && contains(unknown, part.columns[position]) ? part.columns[position]
                                                                                     : unknown.front();
}

// A file whose layout is misunderstood seems to have other columns.
std::string layout_mend(const Job& job, const StagedPart& part) {
  using enum project::FileFormat;
  const std::optional<project::FileFormat> set = job.settings.table.file.format;
  const auto format = set ? *set : project::format_by_ending(part.read.part.name).value_or(Csv);
  if (job.settings.source.type == project::SourceType::Http || format == Json || format == Jsonl) {
    return "; if the rows are in a list inside it, set `records`";
  }
  if (format == Xlsx) return "; if those are not its header, set `sheet`, `skip` or `header`";
  if (format == Csv || format == Tsv)
    return "; if those are not its header, set `skip`, `header`, `delimiter` or `encoding`";
  return {};
}

Error missing(const Job& job, const StagedPart& part, const std::string& column, const std::string& named_by) {
  std::string mend;
  // A file that has none of the known columns has not just renamed one.
  const auto is_known = [&](const std::string& name) { return job.before.column(name) != nullptr; };
  const bool is_alike = part.columns.size() > 1 ? !job.before.collected || std::ranges::any_of(part.columns, is_known)
                                                : job.before.columns.size() == 1;
  if (const auto likely = is_alike ? likely_new_name(job, part, column) : std::nullopt) {
    const Names names = concat({*likely}, sql::excluding(job.settings.source_names(column), {column}));
    mend = fmt("if it is now called '{}', set `columns: {{{}: {{from: [{}, {}]}}}}`", *likely, column, join(names),
               column);
  } else {
    mend = fmt("its columns are {}; if the name is another, give that as the column's `from`", join(part.source_names));
    if (!sources::is_database(job.settings.source)) mend += layout_mend(job, part);
  }
  const std::string& owner = job.settings.source.owner;
  return failed(fmt("{} has no column '{}', which {} names", part.read.part.name, column, named_by),
                owner.empty() ? mend : fmt("{}\n  the source's owner is {}", mend, owner));
}

// Where the last of the parts that were collected stands. Empty if there are none.
std::string last_collected(const Job& job) {
  std::string last;
  for (const Read& read : job.before.reads) last = std::max(last, order_of(read.part), comes_before);
  return last;
}

// Whether it is from before the column, or from before parts that were collected already.
bool is_early(const Job& job, const Staged& staged, const StagedPart& part, const StoredColumn& column,
              const std::string& collected) {
  const std::string order = order_of(part.read.part);
  if (job.settings.table.extract == Extract::Changes || job.settings.table.extract == Extract::Snapshots) {
    return comes_before(order, column.since) || comes_before(order, collected);
  }
  return comes_before(order, column.since) && staged.column(column.name) != nullptr;
}

// A column that rows may leave out is gone only if something like it has taken its place.
bool is_left_out(const Job& job, const StagedPart& part, const StoredColumn& column) {
  return column.optional && !(job.before.collected && nearest(column.name, unknown_columns(job, part)));
}

std::set<int64_t> reads_of_only_deletes(Job& job, const Staged& staged) {
  if (!job.settings.table.delete_when || job.settings.table.extract == Extract::Log) return {};
  const sql::Rel reads =
      typed_rows(job, staged)
          .group({{"read", read_of_place()}}, {{"all", sql::aggregate("bool_and", {sql::col(deleted_column)})}})
          .filter(sql::col("all"));
  std::set<int64_t> ids;
  for (const engine::Row& row : job.session.query(reads)) ids.insert(engine::to_integer(row[0]));
  return ids;
}

void report_unseen(Job& job, const Staged& staged, StoredColumn& column) {
  const auto part = std::ranges::find_if_not(staged.parts, is_silent);
  if (part == staged.parts.end() || column.vanished) return;
  // In a table's past the column may be yet to come, but its present must have it.
  const Extract extract = job.settings.table.extract;
  if (extract != Extract::Changes && extract != Extract::Snapshots) throw missing(job, *part, column.name, "`columns`");
  job.scratch.warn(fmt("no file has had the column '{}' yet, so it is NULL; {}", column.name,
                       suggestion(column.name, part->source_names)));
  column.vanished = true;
}

void report_vanished(Job& job, const StagedPart& part, const StoredColumn& column, const CollectOptions& options) {
  std::optional<std::string> named_by = setting_naming(job.session, job.settings, column.name);
  if (!named_by && options.model_naming) named_by = options.model_naming(job.settings.name(), column.name);
  if (named_by) throw missing(job, part, column.name, *named_by);
  if (column.vanished) return;
  const auto likely = likely_new_name(job, part, column.name);
  job.scratch.warn(fmt("the column '{}' has vanished from {}, and is NULL from there on{}", column.name,
                       part.read.part.name, likely ? fmt("; if it became '{}', say so with `from`", *likely) : ""));
}

}  // namespace

std::optional<std::string> setting_naming(engine::Syntax& syntax, const Settings& settings, const std::string& column) {
  const project::SourceTable& table = settings.table;
  const auto in = [&](const Text& expression) {
    return same_name(trim(expression.value), column) ||
           find_name(plan::names_in_expression(syntax, expression), column);
  };
  if (table.changed_at && in(*table.changed_at)) return "`changed_at`";
  if (table.delete_when && in(*table.delete_when)) return "`delete_when`";
  for (const project::Check& check : table.checks) {
    if (in(check.predicate)) return "the check " + check.name.value;
  }
  if (settings.column(column) != nullptr) return "`columns`";
  return std::nullopt;
}

void require_key(Job& job, const Staged& staged) {
  const auto require = [&](std::string& name, const std::string& setting) {
    const std::string wanted = folded(name);
    for (const StagedPart& part : staged.parts) {
      const auto found = std::ranges::find(part.columns, wanted, folded);
      if (found == part.columns.end() && !is_silent(part)) throw missing(job, part, name, setting);
    }
    const auto known = std::ranges::find(job.state.columns, wanted, [](const auto& c) { return folded(c.name); });
    if (known == job.state.columns.end()) job.state.columns.push_back({.name = name});
    name = known == job.state.columns.end() ? name : known->name;
  };
  for (std::string& name : job.state.identity.key) require(name, "`key`");
  if (job.settings.table.extract != Extract::Watermark) return;
  std::string& watermark = job.state.watermark_column;
  // It may be a member of a column: dates.modified.
  const std::string owner = watermark.substr(0, watermark.find('.'));
  if (job.state.column(watermark) == nullptr && job.state.column(owner) != nullptr) watermark = owner;
  require(watermark, "the watermark");
}

void warn_of_first_sight(Job& job, int64_t rows) {
  if (rows == 0 && !std::ranges::all_of(job.state.columns, &StoredColumn::settled)) {
    job.scratch.warn(
        "there are no rows yet, so columns with no declared `type` have none until their first values come");
  }
}

void check_vanished(Job& job, const Staged& staged, const CollectOptions& options) {
  for (StoredColumn& column : job.state.columns) {
    const auto has_it = [&](const StagedPart& part) { return contains(part.columns, column.name); };
    const auto first = std::ranges::find_if(staged.parts, has_it);
    if (column.excluded || first == staged.parts.end()) continue;
    const std::string order = order_of(first->read.part);
    if (column.since.empty() || comes_before(order, column.since)) column.since = order;
    if (has_it(staged.parts.back())) column.vanished = false;
  }
  const std::string collected = last_collected(job);
  std::optional<std::set<int64_t>> of_deletes;
  const auto only_deletes = [&](const StagedPart& part) {
    if (!of_deletes) of_deletes = reads_of_only_deletes(job, staged);
    return of_deletes->contains(part.read.id);
  };
  for (StoredColumn& column : job.state.columns) {
    if (column.excluded) continue;
    if (column.since.empty()) {
      report_unseen(job, staged, column);
      continue;
    }
    const auto lacking = std::ranges::find_if(staged.parts, [&](const StagedPart& part) {
      return !contains(part.columns, column.name) && !is_silent(part) && !is_left_out(job, part, column) &&
             !is_early(job, staged, part, column, collected) && !only_deletes(part);
    });
    if (lacking == staged.parts.end()) continue;
    report_vanished(job, *lacking, column, options);
    column.vanished = true;
  }
}

}  // namespace granary::history
