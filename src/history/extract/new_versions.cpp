#include "history/extract/new_versions.hpp"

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

constexpr int64_t smallest_guarded_table = 101;

const std::string old_prefix = working_prefix + "old.";

Expr microsecond_after(const Expr& time) {
  return sql::infix(time, "+", sql::literal("1 microsecond", "INTERVAL"));
}

bool all_count(const Job& job) {
  return job.before.set_aside == 0 && !job.needs_rewrite;
}

bool is_too_many(const Job& job, int64_t deletes, int64_t rows) {
  return !job.allow_deletes && !job.settings.table.ignore_deletes && rows >= smallest_guarded_table &&
         deletes * 2 > rows;
}

// Each key's latest version, with these new ones counted in.
sql::Rel latest_with(const Job& job, const sql::Rel& stored, const sql::Rel& versions) {
  if (!versions) return stored;
  const sql::Columns columns = version_columns(job.state);
  return sql::union_all({padded(sql::matching(JoinKind::Anti, stored, versions, job.state.key()), columns),
                         padded(latest_of(versions, job.state.key()), columns)});
}

// The latest versions of the keys that these rows have, in upper or lower case.
sql::Rel in_any_case(const Job& job, const sql::Rel& rows) {
  sql::Fields folded_key;
  Names names;
  for (const std::string& name : job.state.key()) {
    names.push_back(working_prefix + "folded." + name);
    folded_key.push_back(
        {names.back(), job.state.column(name)->type.is(Family::Text) ? call("lower", {col(name)}) : col(name)});
  }
  return latest_among(job, sql::matching(JoinKind::Semi, tips(job).with(folded_key), rows.project(folded_key), names));
}

// The deletes of those of the `latest` whose keys did not arrive.
sql::Rel missing_keys(Job& job, const Arrival& arrival, const sql::Rel& latest) {
  const Names key = job.state.key();
  const sql::Rel missing =
      sql::matching(JoinKind::Anti, latest.filter(sql::negate(col(deleted_column))), arrival.rows, key);
  sql::Fields fields = sql::fields_of(concat(key, {place_column}));
  fields.push_back(
      {effective_column, call("greatest", {sql::instant(job.seen), microsecond_after(col(effective_column))})});
  fields.push_back({deleted_column, sql::boolean(true)});
  const engine::Scratch deletes = job.scratch.stash("deletes", missing.project(fields));
  if (deletes.count * 2 > job.before.rows && job.before.rows >= smallest_guarded_table) {
    const sql::Rel shown = sql::matching(JoinKind::Semi, job.stored.filter(is_in_mirror()), deletes.rows, key);
    const int64_t count = job.session.count(shown);
    // Nobody asked for this copy, and it must not hold up the new rows of a source that drops its old ones.
    if (job.settings.table.extract == project::Extract::Watermark && !job.reconciles &&
        job.before.read_by == job.state.read_by && is_too_many(job, count, job.before.rows)) {
      job.scratch.warn(
          fmt("the source no longer has {} of its {} rows, which stay; to delete them, run `granary "
              "reconcile --allow-deletes`",
              count, job.before.rows));
      return {};
    }
    guard_deletes(job, "this copy", count, job.before.rows);
  }
  return deletes.count == 0 ? sql::Rel() : deletes.rows;
}

}  // namespace

Names version_names(const Job& job) {
  return sql::united(sql::united(job.state.column_names(), job.state.key()),
                     {place_column, effective_column, deleted_column});
}

sql::Rel both(const Job& job, const sql::Rel& versions, const sql::Rel& more) {
  if (!versions || !more) return versions ? versions : more;
  const sql::Columns columns = version_columns(job.state);
  return sql::union_all({padded(versions, columns), padded(more, columns)});
}

Copy one_row_a_key(Job& job, const Arrival& arrival, bool several_copies) {
  const sql::Rel rows = arrival.sound();
  const Names key = several_copies ? concat(job.state.key(), {seen_column}) : job.state.key();
  const sql::Rel repeated = job.state.identity.key.empty() ? sql::Rel() : repeated_keys(job, rows, key);
  if (!repeated) return {rows};
  const std::string rank = working_prefix + "rank";
  const std::string equals = working_prefix + "equals";
  const std::vector<sql::SortKey> order{{col(stated_column), true}, {col(place_column), true}};
  const auto ranked = [&](const sql::Rel& some, const std::string& name, const Names& partition) {
    return some.window({{name, sql::over(call("row_number", {}), sql::cols(partition), order)}});
  };
  const sql::Rel different =
      ranked(with_variants(job.state, comparable(job, sql::matching(JoinKind::Semi, rows, repeated, key))), equals,
             sql::united(key, exact_content(job.state)))
          .filter(sql::eq(col(equals), sql::integer(1)));
  const sql::Rel all = job.scratch.stash("copy", ranked(different, rank, key)).rows;
  const sql::Rel winners = all.filter(sql::eq(col(rank), sql::integer(1))).select(rows.columns());
  return {sql::union_all({sql::matching(JoinKind::Anti, rows, repeated, key), winners}),
          all.filter(sql::infix(col(rank), ">", sql::integer(1))).select(rows.columns())};
}

sql::Rel tips(const Job& job) {
  if (all_count(job)) return job.stored.filter(is_latest());
  sql::Exprs candidate{sql::any_of({is_latest(), sql::is_null(col(ends_column))})};
  for (const std::string& name : job.state.key()) candidate.push_back(sql::not_null(col(name)));
  if (contains(job.stored.columns(), withdrawn_column))
    candidate.push_back(sql::eq(col(withdrawn_column), sql::integer(0)));
  return job.stored.filter(sql::all_of(candidate));
}

sql::Rel latest_among(const Job& job, const sql::Rel& tips) {
  return all_count(job) ? tips : latest_of(tips, job.state.key());
}

sql::Rel latest_stored(const Job& job) {
  return latest_among(job, tips(job));
}

Expr differs_from(const std::string& prefix, const Names& columns) {
  sql::Exprs differences;
  for (const std::string& name : columns) differences.push_back(sql::differs(col(name), col(prefix + name)));
  return sql::any_of(differences);
}

sql::Rel comparable(const Job& job, const sql::Rel& rows) {
  sql::Fields extra;
  for (const std::string& name : sql::excluding(content_columns(job.state), rows.columns())) {
    extra.push_back({name, sql::null("VARCHAR")});
  }
  return rows.with(extra);
}

void guard_deletes(const Job& job, const std::string& copy, int64_t deletes, int64_t rows) {
  if (!is_too_many(job, deletes, rows)) return;
  throw failed(fmt("{} would delete {} of the {} rows of {}", copy, deletes, rows, job.settings.name().text()),
               "if it is whole and that is meant, run with --allow-deletes");
}

void warn_of_blind_copy(const Job& job, const std::string& copy) {
  job.scratch.warn(fmt("{} has a row whose key can't be read, so it deletes nothing; see `granary quarantine`", copy));
}

sql::Rel changed_rows(Job& job, const sql::Rel& rows, const sql::Rel& latest) {
  const Expr stated = col(stated_column);
  const Expr seen = col(seen_column);
  const Names key = job.state.key();
  const Names content = concat(sql::excluding(content_columns(job.state), key), {deleted_column});
  const Expr previous = col(old_prefix + effective_column);
  const Expr doubtful = sql::any_of({sql::infix(stated, ">", seen), sql::infix(stated, "<=", previous)});
  const sql::Rel changed =
      comparable(job, rows)
          .join(JoinKind::Left, latest.select(concat(concat(key, content), {effective_column})).prefixed(old_prefix),
                sql::equal_on(key, old_prefix))
          .filter(content_differs(job.state, old_prefix, concat(content, key)))
          .with({{effective_column,
                  call("greatest", {sql::if_else(doubtful, seen, stated), microsecond_after(previous)})}});
  const engine::Scratch versions = job.scratch.stash("changed", changed.select(version_names(job)));
  return versions.count == 0 ? sql::Rel() : versions.rows;
}

NewVersions versions_of_present(Job& job, const Arrival& arrival, const Copy& copy, bool whole,
                                const sql::Rel& earlier) {
  if (!job.stored)
    return {copy.rows.with({{effective_column, call("least", {col(stated_column), col(seen_column)})}}), true};
  const sql::Rel stored = whole ? tips(job) : sql::matching(JoinKind::Semi, tips(job), copy.rows, job.state.key());
  const sql::Rel latest = latest_with(job, latest_among(job, stored), earlier);
  const sql::Rel changed = changed_rows(job, copy.rows, latest);
  if (whole && arrival.unidentified > 0) warn_of_blind_copy(job, "this copy");
  sql::Rel deletes;
  if (whole && arrival.unidentified == 0) deletes = missing_keys(job, arrival, latest);
  if (!whole && changed && job.key_ignores_case) deletes = missing_keys(job, arrival, in_any_case(job, changed));
  return {.versions = both(job, changed, deletes), .unique = true, .tips = tips(job)};
}

NewVersions versions_of_changes(const sql::Rel& rows) {
  return {rows.with({{effective_column, col(stated_column)}})};
}

}  // namespace granary::history
