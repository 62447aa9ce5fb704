#include "history/extract/changes.hpp"

#include <algorithm>

#include "history/schema/variants.hpp"
#include "history/store/markers.hpp"
#include "sql/walk.hpp"

namespace granary::history {
namespace {

using sql::call;
using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

const std::string file = working_prefix + "file_number";
const std::string known_lines = working_prefix + "known_lines";
const std::string occurrence = working_prefix + "occurrence";
const std::string own_time = working_prefix + "own_time";  // its `changed_at`, or NULL

Rel numbered(const Rel& rows, const Names& among, bool from_last = false) {
  return rows.window(
      {{occurrence, sql::over(call("row_number", {}), sql::cols(among), {{col(place_column), from_last}})}});
}

Rel last_among(const Rel& rows, const Names& among) {
  return numbered(rows, among, true).filter(sql::eq(col(occurrence), sql::integer(1))).without({occurrence});
}

Rel with_own_time(const Job& job, const Rel& rows, const std::string& time, const std::string& seen) {
  const Expr none = sql::null("TIMESTAMP");
  const bool has_times = job.settings.table.changed_at.has_value();
  return rows.with({{own_time, has_times ? sql::if_else(sql::eq(col(time), col(seen)), none, col(time)) : none}});
}

// Both relations have `file`, and `rows` are those past its known lines.
Rel keyed_news(Job& job, const Rel& rows, const Rel& stored, const Expr& is_past_known_lines) {
  const Names content = concat(exact_content(job.state), {file});
  const Rel news = with_own_time(job, rows, stated_column, seen_column);
  const Rel old = with_own_time(job, sql::matching(JoinKind::Semi, stored, rows, job.state.key()), effective_column,
                                collected_column);
  // Equal rows are numbered, so that the two can be subtracted.
  const Rel unseen =
      sql::matching(JoinKind::Anti, numbered(news, content), numbered(old.filter(is_past_known_lines), content),
                    concat(content, {occurrence}), true);
  const Rel fresh = job.scratch.stash("fresh", unseen.select(news.columns())).rows;
  const Names moment = concat(job.state.key(), {file, own_time});
  const Names told = sql::united(concat(content, {own_time, place_column}), job.state.key());
  const Rel standing = last_among(sql::union_all({old.select(told), fresh.select(told)}), moment);
  const Rel returning =
      sql::matching(JoinKind::Anti, last_among(news, moment), standing, concat(content, {own_time}), true);
  return sql::union_all({fresh, returning.select(news.columns())});
}

}  // namespace

Rel not_yet_collected(Job& job, const Staged& staged, const Rel& rows) {
  std::map<std::string, const StagedPart*> parts;
  for (const StagedPart& part : staged.parts) {
    if (!part.source_names.empty()) parts[part.read.part.id()] = &part;
  }
  std::vector<sql::Exprs> reads;
  std::optional<int64_t> earliest;
  for (const Read& read : job.state.reads) {
    const auto part = parts.find(read.part.id());
    if (part == parts.end()) continue;
    if (!earliest) earliest = read.id;
    reads.push_back({bigint(read.id), bigint(part->second->read.id), bigint(part->second->known_lines)});
  }
  if (reads.size() == parts.size() || !job.stored) return rows;
  const Expr is_past_known_lines = sql::infix(line_of_place(), ">", col(known_lines));
  const Rel unsure = with_reads(with_variants(job.state, comparable(job, rows)), {file, known_lines}, reads)
                         .filter(is_past_known_lines);
  const Rel stored =
      with_reads(with_variants(job.state, job.stored).filter(is_in_reads(*earliest, job.before.reads.back().id)),
                 {file, known_lines}, reads);
  if (!job.state.identity.key.empty())
    return keyed_news(job, unsure, stored, is_past_known_lines).select(rows.columns());
  // A row that keeps its id may have gained or lost a column's value.
  const Rel news = job.state.keeps_row_ids ? sql::matching(JoinKind::Anti, unsure, latest_of(stored, {row_id_column}),
                                                           concat(exact_content(job.state), {row_id_column}), true)
                                           : sql::matching(JoinKind::Anti, unsure, stored, {row_id_column});
  return news.select(rows.columns());
}

void warn_of_ties(Job& job, const Rel& versions) {
  const Names& key = job.state.identity.key;
  const std::string states = working_prefix + "states";
  const Rel tied = with_variants(job.state, versions)
                       .with({{file, read_of_place()}})
                       .select(sql::united(concat(key, {effective_column, file}), exact_content(job.state)))
                       .distinct()
                       .group(sql::fields_of(concat(key, {effective_column, file})), {{states, sql::count_rows()}})
                       .filter(sql::infix(col(states), ">", sql::integer(1)))
                       .sorted(sql::ascending(concat({file}, key)), 1);
  for (const engine::Row& row : job.session.query(tied.select(concat(key, {file})))) {
    Names parts;
    for (size_t i = 0; i < key.size(); ++i) parts.push_back(fmt("{} = {}", key[i], row[i].value_or("NULL")));
    const Read& read = *std::ranges::lower_bound(job.state.reads, engine::to_integer(row.back()), {}, &Read::id);
    job.scratch.warn(
        fmt("{} has differing rows for {} with the same time, and only the last counts; if they are not "
            "changes of one row, the `key` is wrong",
            read.part.name, join(parts)));
  }
}

}  // namespace granary::history
