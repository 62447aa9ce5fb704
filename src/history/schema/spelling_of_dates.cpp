#include <algorithm>

#include "history/schema/date_forms.hpp"
#include "history/schema/evidence.hpp"
#include "history/schema/patterns.hpp"

namespace granary::history {
namespace {

using engine::Cell;
using sql::call;
using sql::col;
using sql::Expr;
using enum Profile::Trait;

constexpr size_t most_formats = 64;

// For dates whose day and month have this between them.
EvidenceByRead evidence_of_order(TableUpdate& update, const Texts& texts, const std::string& divider) {
  const Expr text = col(Texts::column);
  const std::string between = divider.starts_with('.') ? "\\" + divider : divider;
  const std::string pattern = fmt(R"(^\D*(\d\d?{0}\d\d?){0}\d{{4}})", between);
  const auto field = [&](int number) {
    return sql::try_cast(call("split_part", {col("pair"), sql::text(divider), sql::integer(number)}), "INTEGER");
  };
  const auto is_month = [&](int number) { return sql::infix(field(number), "<=", sql::integer(12)); };
  const auto example = [&](sql::Exprs conditions) {
    return sql::aggregate("min", {text}, sql::all_of(std::move(conditions)));
  };
  const sql::Rel examples =
      texts.rows
          .group({{"read", read_of_place()},
                  {"pair", call("regexp_extract", {text, sql::text(pattern), sql::integer(1)})}},
                 {{Texts::column, sql::aggregate("min", {text})}})
          .group(sql::fields_of({"read"}),
                 {{"day_first", example({sql::negate(is_month(1)), is_month(2)})},
                  {"month_first", example({is_month(1), sql::negate(is_month(2))})},
                  {"either", example({is_month(1), is_month(2), sql::differs(field(1), field(2))})}});
  EvidenceByRead reads;
  for (const engine::Row& row : update.session.query(examples))
    reads[engine::to_integer(row[0])] = {{row[1], row[2]}, row[3]};
  return reads;
}

std::string swapped(const DateForm& form) {
  std::string format = form.format;
  if (form.divider.empty()) return format;
  const std::string order = day_first(form.divider);
  return format.replace(format.find(order), order.size(), month_first(form.divider));
}

std::string set_date_format(const DateForm& form) {
  const std::string other = form.divider.empty() ? "" : fmt(R"( or "{}")", swapped(form));
  return fmt(R"(set the table's `date_format`, such as "{}"{})", form.format, other);
}

// 0 if the day is first, and 1 if the month is. Sets the obstacle if some values are not in that order.
std::optional<size_t> choose_order(TableUpdate& update, const Texts& texts, const StoredColumn& column,
                                   const DateForm& form, const std::string& example, Reading& reading) {
  const EvidenceByRead reads = evidence_of_order(update, texts, form.divider);
  Evidence all = merged(reads);
  std::optional<size_t> order = all.verdict();
  std::string obstacle;
  if (!all.either) all.either = example;
  if (!order) obstacle = "the order of day and month is never guessed, and " + all.doubt();
  for (const std::string& format : Spelling::from_text(column.spelling).formats) {
    const bool is_month_first = format.contains(month_first(form.divider));
    if (!is_month_first && !format.contains(day_first(form.divider))) continue;
    order = is_month_first ? 1 : 0;
    require_same_way(update, texts, reads, *order, column.name, set_date_format(form));
    const Cell& other = all.only[1 - *order];
    obstacle = other ? fmt("'{}' is not written as its earlier values were", *other) : "";
    break;
  }
  if (!obstacle.empty()) {
    reading.obstacle = obstacle;
    reading.setting = set_date_format(form);
  }
  return order;
}

// One of each shape, of those that are not ISO 8601.
std::vector<std::pair<std::string, DateForm>> date_forms_in(TableUpdate& update, const Texts& texts) {
  constexpr int64_t most_shapes = 20000;
  const sql::Rel shapes =
      short_texts(texts)
          .group({{"shape", shape_of_text()}}, {{"example", sql::aggregate("min", {col(Texts::column)})}})
          .filter(has_match(col("shape"), "99"))
          .sorted({{col("example")}}, most_shapes);
  std::vector<std::pair<std::string, DateForm>> forms;
  for (const engine::Row& row : update.session.query(shapes)) {
    Profile one;
    one.observe({sources::Value::Kind::Quoted, *row[1]});
    if (one.has(LocalDate)) forms.emplace_back(*row[1], date_form(*row[1]).value());
  }
  return forms;
}

bool follows_date_format(TableUpdate& update, const Texts& texts) {
  if (!update.settings.table.file.date_format) return false;
  const auto reads = [](const Converter& converter) {
    return sql::not_null(converter.instant_from_source(col(Texts::column), "VARCHAR"));
  };
  const Expr only_by_it = sql::all_of({reads(update.settings.converter()), sql::negate(reads(Converter("UTC", {})))});
  return has_row(update, texts.rows, only_by_it);
}

}  // namespace

Reading read_dates(TableUpdate& update, const Texts& texts, const Profile& values, StoredColumn& column) {
  if (!values.has(LocalDate) || follows_date_format(update, texts)) return {values};
  Reading reading{.values = values, .type = values.has(Timestamp) ? "timestamp" : "date", .is_of_dates = true};
  reading.values.traits = (values.traits & ~unsigned{LocalDate}) | Irregular;
  Spelling spelling = Spelling::from_text(column.spelling);
  std::map<std::string, std::optional<size_t>> orders{{"", 0}};
  for (const auto& [example, form] : date_forms_in(update, texts)) {
    if (has_time_of_day(form.format)) reading.type = "timestamp";
    if (!form.has_century) {
      reading.obstacle = fmt("the year of '{}' has no century", example);
      reading.setting = set_date_format(form);
    } else if (!orders.contains(form.divider)) {
      orders[form.divider] = choose_order(update, texts, column, form, example, reading);
    }
    if (!form.has_century || !orders[form.divider]) {
      reading.values.traits |= LocalDate;
      continue;
    }
    const std::string format = orders[form.divider] == 1 ? swapped(form) : form.format;
    if (!contains(spelling.formats, format) && spelling.formats.size() < most_formats)
      spelling.formats.push_back(format);
    reading.values.traits |= has_time_of_day(format) ? Timestamp : Date;
    if (format.contains("%n")) reading.values.traits |= Nanoseconds;
  }
  column.spelling = spelling.text();
  return reading;
}

}  // namespace granary::history
