#include "psa/watermark.hpp"

#include "psa/types.hpp"

namespace granary::psa {
namespace {

using Kind = sources::Comparison::Kind;
using sql::col;

// A database may keep its times in a column of text.
Kind kind_of(const StoredColumn& column) {
  if (is_number(column.type)) return Kind::Number;
  return is_time(column.type) || column.values.has(Profile::Date | Profile::Timestamp) ? Kind::Time : Kind::Text;
}

std::string compared_type(const StoredColumn& column) {
  return kind_of(column) == Kind::Time ? "TIMESTAMP" : column.type;
}

sql::Expr compared_value(const Job& job, const StoredColumn& column) {
  return job.settings.converter().from_store(col(column.name), column.type, compared_type(column));
}

// None if the table was last read by another column, or the column is no longer of the kind that it was.
std::optional<std::string> last_watermark(const Job& job) {
  const StoredColumn* was = job.before.column(job.before.watermark_column);
  const StoredColumn* is = job.state.column(job.state.watermark_column);
  if (job.before.reads.empty() || was == nullptr || is == nullptr || was->name != is->name ||
      kind_of(*was) != kind_of(*is)) {
    return std::nullopt;
  }
  return job.before.reads.back().watermark;
}

}  // namespace

std::string local_bound(const Settings& settings, engine::Engine& session, Instant time, const std::string& op) {
  if (settings.source.timezone.value == "UTC") return to_text(time);
  // Where the clocks go back, a later row can have an earlier local time.
  const auto hour = op == ">=" ? std::chrono::hours(1) : std::chrono::hours(-1);
  const auto local = [&](Instant utc) { return settings.converter().to_local(sql::instant(utc)); };
  const sql::Expr repeated =
      sql::infix(local(time + hour), "-", sql::literal(fmt("{} hours", hour.count()), "INTERVAL"));
  const sql::Expr bound = sql::call(op == ">=" ? "least" : "greatest", {local(time), repeated});
  return *session.query(sql::values({"local"}, {{bound}})).at(0).at(0);
}

std::optional<sources::Comparison> lower_bound(Job& job) {
  const std::optional<std::string> last = last_watermark(job);
  if (!last) return std::nullopt;
  const StoredColumn& column = *job.state.column(job.state.watermark_column);
  sources::Comparison bound{job.settings.source_names(column.name), kind_of(column), *last};
  if (bound.kind != Kind::Time) return bound;
  const std::optional<Instant> mark = parse_instant(*last);
  if (!mark) return std::nullopt;  // it is -infinity, or before our era
  const Instant from = std::min(*mark, job.clock) - job.settings.table.lookback.value_or(Duration{});
  bound.value = to_text(from);
  bound.local = local_bound(job.settings, job.session, from, bound.op);
  return bound;
}

std::optional<std::string> next_watermark(Job& job, const Arrival& arrival, std::optional<Instant> open_since) {
  const StoredColumn& column = *job.state.column(job.state.watermark_column);
  const Kind kind = kind_of(column);
  if (!column.settled || column.values.is_empty()) return std::nullopt;
  if (job.settings.table.lookback && kind != Kind::Time) {
    throw failed(fmt("`lookback` is a length of time, and the watermark {} holds no times", column.name),
                 "remove it, or make the column a timestamp with `query`");
  }
  const std::string type = compared_type(column);
  const sql::Expr value = compared_value(job, column);
  // One row from the future must not hide all those before it.
  const sql::Expr credible = kind == Kind::Time ? sql::infix(value, "<=", sql::instant(job.clock)) : sql::Expr();
  sql::Expr highest = sql::aggregate("max", {value}, credible);
  sql::Rel rows = arrival.rows.group({}, {{"highest", highest}});
  if (const auto last = last_watermark(job)) {
    rows = rows.project({{"highest", sql::call("greatest", {col("highest"), sql::try_cast(sql::text(*last), type)})}});
  }
  if (open_since && kind == Kind::Time) {
    const sql::Expr held = sql::instant(*open_since);
    rows = rows.project({{"highest", sql::if_else(sql::infix(col("highest"), ">", held), held, col("highest"))}});
  }
  return job.session.query(rows).at(0).at(0);
}

sql::Expr is_behind_watermark(Job& job) {
  const std::optional<sources::Comparison> bound = lower_bound(job);
  if (!bound) return sql::boolean(false);
  const StoredColumn& column = *job.state.column(job.state.watermark_column);
  return sql::infix(compared_value(job, column), "<", sql::try_cast(sql::text(bound->value), compared_type(column)));
}

}  // namespace granary::psa
