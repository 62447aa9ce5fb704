#include "psa/watermark.hpp"

#include "psa/types.hpp"

namespace granary::psa {
namespace {

using Kind = sources::LowerBound::Kind;
using sql::col;

// A database may keep its times in a column of text.
Kind kind_of(const StoredColumn& column) {
  if (is_number(column.type)) return Kind::Number;
  return is_time(column.type) || column.values.has(Profile::Date | Profile::Timestamp) ? Kind::Time : Kind::Text;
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

std::optional<sources::LowerBound> lower_bound(Job& job) {
  const std::optional<std::string> last = last_watermark(job);
  if (!last) return std::nullopt;
  const StoredColumn& column = *job.state.column(job.state.watermark_column);
  sources::LowerBound bound{job.settings.source_names(column.name), kind_of(column), *last};
  if (bound.kind != Kind::Time) return bound;
  const Instant from = std::min(*parse_instant(*last), job.clock) - job.settings.table.lookback.value_or(Duration{});
  bound.value = to_text(from);
  bound.local = bound.value;
  if (job.state.identity.timezone != "UTC") {
    const sql::Expr local = job.settings.converter().to_local(sql::instant(from));
    // Where the clocks go back, a later row can have an earlier local time.
    const sql::Expr hour = sql::literal("1 hour", "INTERVAL");
    const sql::Expr repeated = job.settings.converter().to_local(sql::infix(sql::instant(from), "+", hour));
    const sql::Expr earliest = sql::call("least", {local, sql::infix(repeated, "-", hour)});
    bound.local = *job.session.query(sql::values({"local"}, {{earliest}})).at(0).at(0);
  }
  return bound;
}

std::optional<std::string> next_watermark(Job& job, const Arrival& arrival) {
  const StoredColumn& column = *job.state.column(job.state.watermark_column);
  const Kind kind = kind_of(column);
  if (!column.settled || column.values.is_empty()) return std::nullopt;
  if (job.settings.table.lookback && kind != Kind::Time) {
    throw failed(fmt("`lookback` is a length of time, and the watermark {} holds no times", column.name),
                 "remove it, or make the column a timestamp with `query`");
  }
  const std::string type = kind == Kind::Time ? "TIMESTAMP" : column.type;
  const sql::Expr value = job.settings.converter().from_store(col(column.name), column.type, type);
  // One row from the future must not hide all those before it.
  const sql::Expr credible = kind == Kind::Time ? sql::infix(value, "<=", sql::instant(job.clock)) : sql::Expr();
  sql::Expr highest = sql::aggregate("max", {value}, credible);
  sql::Rel rows = arrival.rows.group({}, {{"highest", highest}});
  if (const auto last = last_watermark(job)) {
    rows = rows.project({{"highest", sql::call("greatest", {col("highest"), sql::try_cast(sql::text(*last), type)})}});
  }
  return job.session.query(rows).at(0).at(0);
}

}  // namespace granary::psa
