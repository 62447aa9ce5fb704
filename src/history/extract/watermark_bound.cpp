#include "history/extract/watermark_bound.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/number.hpp"
#include "history/extract/watermark_expression.hpp"
#include "history/schema/types.hpp"
#include "sources/http/watermark_text.hpp"

namespace granary::history {
namespace {

namespace chrono = std::chrono;
using sources::Comparison;
using Kind = Comparison::Kind;
using sql::call;
using sql::col;
using sql::Expr;

constexpr int64_t thousand = 1000;
constexpr int64_t billion = 1'000'000'000;

// The units in which a number may count time from 1970, finest first, each with its count at March 1973. Where nothing
// else says, a number is in the first unit whose count it has reached.
struct EpochUnit {
  int64_t per_second = 1;
  int64_t least_count = 100'000'000 * per_second;
};
constexpr std::array<EpochUnit, 4> epoch_units{{{billion}, {thousand * thousand}, {thousand}, {1}}};

Kind kind_of(const StoredColumn& column) {
  if (column.type.is_number()) return Kind::Number;
  return holds_times(column) ? Kind::Time : Kind::Text;
}

// None if the table was last read by another column, or the column is no longer of the kind that it was.
std::optional<std::string> last_watermark(const TableUpdate& update) {
  const StoredColumn* was = update.before.column(update.before.watermark_column);
  const StoredColumn* is = update.state.column(update.state.watermark_column);
  if (update.before.reads.empty() || was == nullptr || is == nullptr || was->name != is->name ||
      kind_of(*was) != kind_of(*is)) {
    return std::nullopt;
  }
  const std::optional<std::string>& mark = update.before.reads.back().watermark;
  // It is of another member, or of the whole object.
  if (has_parts(is->type) && update.before.read_by != update.settings.reading()) return std::nullopt;
  return mark && (mark->starts_with('{') || mark->starts_with('[')) ? std::nullopt : mark;
}

engine::Cell value_of(TableUpdate& update, const Expr& constant) {
  return update.session.query(sql::values({"value"}, {{constant}})).at(0).at(0);
}

// With leading zeros, text is in the order of its numbers already.
Expr numeral_in(const Expr& text) {
  const Expr is_numeral = call("regexp_full_match", {text, sql::text(R"(-?(0|[1-9]\d*)(\.\d+)?)")});
  return sql::if_else(is_numeral, sql::try_cast(text, "DECIMAL(38,9)"), sql::null());
}

// Whether times in this format are in the order of their text.
bool sorts_as_time(const std::string& format) {
  std::string fields;
  for (size_t at = format.find('%'); at != std::string::npos; at = format.find('%', at + 2)) fields += format[at + 1];
  return !fields.empty() && std::string_view("YmdHMSf").starts_with(fields);
}

// Where the next collect starts to read, given the watermark.
class Bound {
 public:
  Bound(TableUpdate& update, std::string mark)
      : update_(update),
        table_(update.settings.table),
        is_api_(update.settings.source.type == project::SourceType::Http),
        expression_(update),
        mark_(std::move(mark)) {
    const bool is_text = expression_.type().is(Family::Text);
    is_number_ = expression_.type().is_number();
    if (expression_.type() == timestamp_type) {
      time_ = parse_instant(mark_);
    } else if (is_text || expression_.has_changed_at()) {
      time_ = time_of(mark_);
      is_number_ = is_number_ || value_of(update, numeral_in(sql::text(mark_)));
    }
    if (is_number_) find_epoch();
  }

  void require_usable() const {
    const std::string& name = update_.state.watermark_column;
    Profile look;
    look.observe({sources::Value::Kind::Quoted, mark_});
    if (!time_ && look.has(Profile::LocalDate) && !parse_number<int>(mark_.substr(0, std::size("2024") - 1))) {
      throw failed(fmt("the watermark {} holds dates in a text that is not in their order", name),
                   fmt("make times of them, like `changed_at: \"strptime({}, '%d/%m/%Y')\"`", name));
    }
    if (table_.lookback && !time_ && expression_.type() != timestamp_type) {
      throw failed(fmt("`lookback` is a length of time, and the watermark {} holds no times", name),
                   is_number_ ? "give a plain number, such as 100" : "remove it, or make a time of it in `changed_at`");
    }
    if (table_.lookback_number > 0 && !is_number_) {
      throw failed(fmt("`lookback` is a plain number, and the watermark {} holds no numbers", name),
                   time_ ? "give it a unit, as in 30s or 10m" : "remove it");
    }
  }

  // None for all rows.
  std::optional<Comparison> comparison() const {
    const bool is_time = expression_.type() == timestamp_type || expression_.has_changed_at();
    if (!time_ && is_time) return std::nullopt;  // it is -infinity, or before our era
    const bool is_iso = !is_number_ && parse_instant(mark_.substr(0, std::size("2024-03-01") - 1));
    if (time_ && is_iso) return as_time(true);
    if (expression_.has_changed_at() && *time_ > update_.clock) return std::nullopt;
    const std::string format = expression_.format();
    const bool counts = per_second_ || !time_ || table_.lookback_number || (format.empty() && !table_.lookback);
    if (is_number_ && counts) return as_number();
    if (!time_) return Comparison{names(true), Kind::Text, mark_};
    if (!format.empty() && (is_api_ || sorts_as_time(format))) return as_spelled(format);
    return is_api_ && !table_.lookback ? Comparison{names(true), Kind::Text, mark_, zoned()} : as_time(false);
  }

  Expr is_behind() const {
    const std::optional<Comparison> bound = comparison();
    if (!bound || (bound->column.empty() && !is_api_)) return sql::boolean(false);
    const Expr& value = expression_.value();
    if (bound->kind == Kind::Number && !expression_.type().is_number()) {
      return sql::infix(numeral_in(value), "<", numeral_in(sql::text(bound->value)));
    }
    if (bound->kind == Kind::Number || !time_) return sql::infix(value, "<", typed(bound->value));
    return sql::infix(expression_.type() == timestamp_type ? value : expression_.time_of(value), "<",
                      sql::instant(from()));
  }

 private:
  Expr typed(const std::string& text) const { return sql::try_cast(sql::text(text), expression_.type()); }

  std::optional<Instant> time_of(const std::string& value) const {
    return value_of(update_, expression_.time_of(typed(value))).and_then(parse_instant);
  }

  // Whether the number counts time, and in what unit: by what `changed_at` makes of two samples, or else by its size.
  void find_epoch() {
    const double mark = parse_number<double>(mark_).value_or(0);
    if (!std::isfinite(mark)) return;
    const auto* unit = std::ranges::find_if(
        epoch_units, [&](const EpochUnit& each) { return mark >= static_cast<double>(each.least_count); });
    if (expression_.has_changed_at()) {
      const auto first = time_of(std::to_string(billion));
      const auto second = time_of(std::to_string(2 * billion));
      if (!first || !second || *second <= *first) return;
      const double per_second = billion / chrono::duration<double>(*second - *first).count();
      unit = std::ranges::find_if(epoch_units, [&](const EpochUnit& each) {
        return std::abs((per_second / static_cast<double>(each.per_second)) - 1) * thousand < 1;
      });
    }
    if (unit == epoch_units.end()) return;
    per_second_ = unit->per_second;
    const chrono::duration<double> seconds(mark / static_cast<double>(*per_second_));
    if (chrono::abs(seconds) > chrono::years(4 * thousand)) return;
    // `changed_at` may have taken it for a time on the source's clock, or may count from another year.
    const Instant since_1970(chrono::round<chrono::microseconds>(seconds));
    if (!time_ || chrono::abs(*time_ - since_1970) < chrono::days(1)) time_ = since_1970;
  }

  // A database can't be asked for a part of a column, nor for values in a spelling that it doesn't order.
  Names names(bool is_comparable) const {
    return is_comparable && expression_.is_column() ? update_.settings.source_names(update_.state.watermark_column)
                                                    : Names{};
  }

  Instant from() const { return std::min(*time_, update_.clock) - table_.lookback.value_or(Duration{}); }

  chrono::seconds offset_at(Instant time) const {
    const std::optional<Instant> local = parse_instant(local_bound(update_.settings, update_.session, time, ">="));
    return chrono::round<chrono::seconds>(local.value_or(time) - time);
  }

  // An API is told a time a little before this, which must not be one that its clocks skipped.
  Instant from_before_gap() const {
    const Instant earlier = from() - chrono::hours(1);
    return is_api_ && offset_at(earlier) < offset_at(from()) ? earlier : from();
  }

  std::string zoned() const {
    if (!time_) return {};
    const Instant time = from_before_gap();
    const auto offset = chrono::floor<chrono::minutes>(offset_at(time));
    const chrono::hh_mm_ss parts(offset);
    return fmt("{}{}{:02}:{:02}", to_text(time + offset), parts.is_negative() ? '-' : '+', parts.hours().count(),
               parts.minutes().count());
  }

  Comparison as_time(bool is_comparable) const {
    const Instant time = from_before_gap();
    return {names(is_comparable), Kind::Time, to_text(time),
            local_bound(update_.settings, update_.session, time, ">=")};
  }

  Comparison as_spelled(const std::string& format) const {
    const Instant time = from_before_gap();
    const chrono::seconds offset = offset_at(time);
    const std::string value = format.contains("%z") || format.contains("%Z")
                                  ? sources::spelled_time(time, offset, format, table_.lookback)
                                  : sources::spelled_time(time + offset, {}, format, table_.lookback);
    return {names(true), expression_.type().is_number() ? Kind::Number : Kind::Text, value, zoned()};
  }

  std::optional<Comparison> as_number() const {
    int64_t back = table_.lookback_number.value_or(0);
    if (table_.lookback && time_) {
      back = chrono::ceil<chrono::seconds>(*time_ - from()).count();
      if (back > INT64_MAX / *per_second_) return std::nullopt;
      back *= *per_second_;
    }
    // An API may give only what is above the number, and other rows may yet get this one unless it is the key.
    const bool is_key = expression_.is_column() && update_.state.identity.key == Names{update_.state.watermark_column};
    if (is_api_ && back == 0 && !is_key) back = expression_.has_changed_at() ? per_second_.value_or(1) : 1;
    engine::Cell value = mark_;
    if (back > 0) {
      const size_t scale = mark_.size() - std::min(mark_.find('.'), mark_.size() - 1) - 1;
      const bool is_exact = !mark_.contains('e') && mark_.size() < decimal_digits;
      const Expr mark = sql::try_cast(sql::text(mark_), is_exact ? fmt("DECIMAL(38,{})", scale) : "DOUBLE");
      value = value_of(update_, call("try", {sql::infix(mark, "-", sql::integer(back))}));
    }
    // It may refuse a negative number where it has none.
    if (!value || (is_api_ && value->starts_with('-') && !mark_.starts_with('-'))) return std::nullopt;
    return Comparison{names(true), Kind::Number, *value, is_api_ ? zoned() : ""};
  }

  TableUpdate& update_;
  const project::SourceTable& table_;
  bool is_api_;
  WatermarkExpression expression_;
  std::string mark_;
  bool is_number_ = false;
  std::optional<Instant> time_;        // that the mark stands for
  std::optional<int64_t> per_second_;  // if it is a number that counts time
};

// One row from the future must not hide all those before it. Null if nothing says that the values are times.
Expr is_credible(TableUpdate& update, const WatermarkExpression& expression, const Expr& value) {
  const Expr clock = sql::instant(update.clock);
  if (expression.type() == timestamp_type) return sql::infix(value, "<=", clock);
  if (expression.has_changed_at()) return sql::infix(expression.time_of(value), "<=", clock);
  if (!update.settings.table.lookback || !expression.type().is_number()) return {};
  sql::Exprs units;
  for (const EpochUnit& each : epoch_units)
    units.insert(units.end(), {sql::infix(value, ">=", bigint(each.least_count)), bigint(each.per_second)});
  units.push_back(bigint(1));
  const Expr unit = sql::case_of(units);
  return sql::infix(sql::infix(value, "/", unit), "<=", call("epoch", {clock}));
}

// Text is in the order of the times that it spells if it spells any, or of its numbers if it is all numbers.
engine::Cell highest_text(TableUpdate& update, const WatermarkExpression& expression, const sql::Rel& values) {
  const Expr value = col("value");
  const auto count = [](const Expr& some) { return sql::aggregate("count", {some}); };
  const sql::Rel ranked = values.filter(sql::infix(value, "<>", sql::text("")))
                              .with({{"time", expression.time_of(value)}, {"number", numeral_in(value)}});
  const Expr is_past = sql::infix(col("time"), "<=", sql::instant(update.clock));
  const sql::Rel totals = ranked.group({}, {{"values", count(value)},
                                            {"times", count(col("time"))},
                                            {"numbers", count(col("number"))},
                                            {"by_time", sql::aggregate("arg_max", {value, col("time")}, is_past)},
                                            {"by_number", sql::aggregate("arg_max", {value, col("number")})},
                                            {"by_text", sql::aggregate("max", {value})}});
  const engine::Row row = update.session.query(totals).at(0);
  if (expression.has_changed_at() || engine::to_integer(row[1]) > 0) return row[3];
  return row[0] == row[2] ? row[4] : row[5];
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

std::optional<Comparison> lower_bound(TableUpdate& update) {
  return last_watermark(update).and_then([&](const std::string& mark) { return Bound(update, mark).comparison(); });
}

std::optional<std::string> next_watermark(TableUpdate& update, const Arrival& arrival) {
  const StoredColumn& column = *update.state.column(update.state.watermark_column);
  if (!column.settled || column.values.is_empty()) return std::nullopt;
  const WatermarkExpression expression(update);
  sql::Rel values = arrival.rows.project({{"value", expression.value()}});
  // After a whole read the mark may be lower, as when a table was emptied and counts from 1 again.
  if (const auto last = update.reads_whole ? std::nullopt : last_watermark(update)) {
    values = sql::union_all({values, sql::values({"value"}, {{sql::try_cast(sql::text(*last), expression.type())}})});
  }
  const Expr highest = sql::aggregate("max", {col("value")}, is_credible(update, expression, col("value")));
  const engine::Cell mark = expression.type().is(Family::Text)
                                ? highest_text(update, expression, values)
                                : update.session.query(values.group({}, {{"highest", highest}})).at(0).at(0);
  if (mark) Bound(update, *mark).require_usable();
  return mark;
}

Expr is_behind_watermark(TableUpdate& update) {
  const std::optional<std::string> mark = last_watermark(update);
  return mark ? Bound(update, *mark).is_behind() : sql::boolean(false);
}

}  // namespace granary::history
