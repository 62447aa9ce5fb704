#include "load/kinds/date_dimension.hpp"

#include <algorithm>
#include <array>

#include "load/kinds/versions.hpp"
#include "load/operators/surrogates.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Expr;
using sql::Rel;

constexpr int year_place = 10000;
constexpr int last_year = 9999;

struct Part {
  const char* column;
  const char* type;
  const char* function;
};

constexpr std::array parts{Part{"year", "BIGINT", "year"},        Part{"quarter", "BIGINT", "quarter"},
                           Part{"month", "BIGINT", "month"},      Part{"month_name", "VARCHAR", "monthname"},
                           Part{"day", "BIGINT", "day"},          Part{"day_name", "VARCHAR", "dayname"},
                           Part{"iso_year", "BIGINT", "isoyear"}, Part{"iso_week", "BIGINT", "week"}};

std::optional<plan::Years> spanning(const std::optional<plan::Years>& a, const std::optional<plan::Years>& b) {
  if (!a || !b) return a ? a : b;
  return plan::Years{std::min(a->first, b->first), std::max(a->last, b->last)};
}

std::optional<plan::Years> years_in(const plan::Tally& tally, const std::string& column) {
  const auto found = tally.years.find(column);
  return found == tally.years.end() ? std::nullopt : std::optional(found->second);
}

// For each of `filters`, the years of the keys in the rows that pass it.
std::vector<std::optional<plan::Years>> years_of(engine::ScratchSpace& scratch, const Rel& rows, const plan::Role& role,
                                                 const std::string& column, const sql::Exprs& filters) {
  const Expr key = col(column);
  sql::Exprs bounds;
  for (const Expr& filter : filters) {
    for (const char* function : {"min", "max"}) bounds.push_back(sql::aggregate(function, {key}, filter));
  }
  const engine::Row row = scratch.summary(rows.filter(sql::infix(key, "<>", sql::integer(unknown_key))), bounds);
  std::vector<std::optional<plan::Years>> found;
  for (size_t i = 0; i < row.size(); i += 2) {
    const plan::Years years{int(engine::to_integer(row[i]) / year_place),
                            int(engine::to_integer(row[i + 1]) / year_place)};
    if (row[i] && (years.first < 1 || years.last > last_year)) {
      throw failed(fmt("the role '{}' has a date outside the years 1 to {}", role.name, last_year),
                   "set such dates to NULL in the query, or refuse them with a check on the source table");
    }
    found.push_back(row[i] ? std::optional(years) : std::nullopt);
  }
  return found;
}

std::optional<plan::Years> years_now(engine::ScratchSpace& scratch, const Draft& fact, const plan::Role& role,
                                     const std::string& column, bool afresh) {
  if (!afresh) {
    const std::optional<plan::Years> before = years_in(fact.tally, column);
    const Rel changes = fact.feed().changes;
    if (!changes) return before;
    const auto changed = years_of(scratch, changes, role, column, {plan::is_added(), plan::is_removed()});
    const std::optional<plan::Years> after = spanning(before, changed[0]);
    // The table is read only if the first or the last year may have lost its last row.
    const auto holds = [&](int plan::Years::* end) {
      return !changed[1] || !after || (*changed[1]).*end != (*after).*end ||
             (changed[0] && (*changed[0]).*end == (*after).*end);
    };
    if (holds(&plan::Years::first) && holds(&plan::Years::last)) return after;
  }
  return years_of(scratch, fact.rows(), role, column, {Expr{}}).front();
}

// Those that hold a role's date keys. In a dimension, a role of type 3 has two.
Names key_columns(const plan::Layout& layout, const plan::Role& role) {
  if (role.kind != project::ModelKind::DateDimension) return {};
  const std::string earlier = previous(role.column());
  const bool has_earlier = layout.has_surrogates() && sql::find_column(layout.columns, earlier) != nullptr;
  return has_earlier ? Names{role.column(), earlier} : Names{role.column()};
}

// A fiscal year is named after the calendar year in which it ends.
sql::Fields fiscal_fields(const Expr& date, std::chrono::month_day start) {
  const int months = int(unsigned(start.month())) - 1;
  const int days = int(unsigned(start.day())) - 1;
  const auto less = [](const Expr& value, const std::string& length) {
    return sql::infix(value, "-", sql::literal(length, "INTERVAL"));
  };
  const Expr shifted = less(less(date, fmt("{} days", days)), fmt("{} months", months));
  return {{"fiscal_year", sql::infix(sql::call("year", {shifted}), "+", sql::integer(months + days > 0 ? 1 : 0))},
          {"fiscal_quarter", sql::call("quarter", {shifted})},
          {"fiscal_month", sql::call("month", {shifted})}};
}

}  // namespace

sql::Columns date_columns(const project::Model& dimension) {
  sql::Columns columns{{dimension.surrogate, "BIGINT"}, {"date", "DATE"}};
  for (const Part& part : parts) columns.push_back({part.column, part.type});
  columns.push_back({"is_weekend", "BOOLEAN"});
  if (const auto start = dimension.fiscal_year_starts) {
    for (const sql::Field& field : fiscal_fields(col("date"), *start)) columns.push_back({field.name, "BIGINT"});
  }
  return columns;
}

Expr date_key_of(const Expr& date) {
  const auto scaled = [&](const char* part, int place) {
    return sql::infix(sql::call(part, {date}), "*", sql::integer(place));
  };
  return sql::infix(sql::infix(scaled("year", year_place), "+", scaled("month", 100)), "+", sql::call("day", {date}));
}

void track_years(engine::ScratchSpace& scratch, Draft& fact, bool afresh) {
  std::map<std::string, plan::Years> years;
  for (const plan::Role& role : fact.layout.roles) {
    for (const std::string& column : key_columns(fact.layout, role)) {
      if (const auto found = years_now(scratch, fact, role, column, afresh)) years[column] = *found;
    }
  }
  fact.tally.years = std::move(years);
}

std::optional<plan::Years> years_needed(const project::Model& dimension, const std::vector<const Draft*>& facts) {
  std::optional<plan::Years> years;
  for (const std::optional<Instant>& bound : {dimension.from, dimension.to}) {
    if (!bound) continue;
    const int year = int(std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(*bound)).year());
    years = spanning(years, plan::Years{year, year});
  }
  for (const Draft* fact : facts) {
    for (const plan::Role& role : fact->layout.roles) {
      if (!same_name(role.dimension.name, dimension.name.name)) continue;
      for (const std::string& column : key_columns(fact->layout, role))
        years = spanning(years, years_in(fact->tally, column));
    }
  }
  return years;
}

std::optional<plan::Years> years_covered(const Draft& dimension) {
  return years_in(dimension.tally, "date");
}

int64_t load_date_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& model,
                            const std::optional<plan::Years>& years, Draft& draft) {
  const sql::Columns& columns = model.layout.columns;
  Rel rows = unknown_member(columns);
  if (years) {
    const Expr series = sql::call("generate_series", {sql::literal(fmt("{:04}-01-01", years->first), "TIMESTAMP"),
                                                      sql::literal(fmt("{:04}-12-31", years->last), "TIMESTAMP"),
                                                      sql::literal("1 day", "INTERVAL")});
    const Expr date = sql::cast(col("midnight"), "DATE");
    sql::Fields fields{{columns.front().name, date_key_of(date)}, {"date", date}};
    for (const Part& part : parts) fields.push_back({part.column, sql::call(part.function, {date})});
    fields.push_back({"is_weekend", sql::infix(sql::call("isodow", {date}), ">", sql::integer(5))});
    if (const auto start = model.node->model->fiscal_year_starts) {
      for (const sql::Field& field : fiscal_fields(date, *start)) fields.push_back(field);
    }
    rows = sql::union_all({rows, sql::table_function(series, {"midnight"}).project(fields)});
  }
  const engine::Scratch staged = draft.stage(scratch, model.layout, rows);
  draft.replace_all(scratch, model.layout, staged);
  draft.tally.years.clear();
  if (years) draft.tally.years["date"] = *years;
  return staged.count;
}

}  // namespace granary::load
