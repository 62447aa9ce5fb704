#include "psa/spelling.hpp"

#include <algorithm>

#include "psa/date_forms.hpp"
#include "psa/numerals.hpp"
#include "psa/patterns.hpp"
#include "psa/types.hpp"

namespace granary::psa {
namespace {

using engine::Cell;
using sql::call;
using sql::col;
using sql::Expr;
using enum Profile::Trait;

constexpr int longest_value = 64;
constexpr size_t most_formats = 64;

const std::string set_decimal = R"(set the table's `decimal` to "," or ".")";

// Of two readings: a value that only the first allows, one for the second, and one that they read differently.
struct Evidence {
  std::array<Cell, 2> only;
  Cell either;

  void merge(const Evidence& other) {
    for (const size_t i : {0U, 1U}) only[i] = only[i] ? only[i] : other.only[i];
    either = either ? either : other.either;
  }

  std::optional<size_t> verdict() const {
    if (only[0].has_value() == only[1].has_value()) return {};
    return only[0] ? 0 : 1;
  }

  std::string doubt() const {
    return only[0] && only[1] ? fmt("'{}' and '{}' are written in different ways", *only[0], *only[1])
                              : fmt("'{}' can be read in two ways", either.value_or(""));
  }
};

using EvidenceByRead = std::map<int64_t, Evidence>;

Evidence merged(const EvidenceByRead& reads) {
  Evidence all;
  for (const auto& [read, evidence] : reads) all.merge(evidence);
  return all;
}

// One value against the rest is a slip, and is quarantined. A file with nothing on the known side may all be otherwise.
void require_same_way(const Job& job, const Texts& texts, const EvidenceByRead& reads, size_t known,
                      const std::string& column, const std::string& mend) {
  const int64_t earlier = job.before.reads.empty() ? 0 : job.before.reads.back().id;
  for (const StagedPart& part : texts.parts) {
    const auto found = reads.find(part.read.id);
    if (part.read.id <= earlier || found == reads.end()) continue;
    const auto& [only, either] = found->second;
    if (only[known] || !only[1 - known] || !either) continue;
    throw failed(fmt("{}: {} has '{}', which is not written as its earlier values were, so '{}' may be misread",
                     part.read.part.name, column, *only[1 - known], *either),
                 "mend the file, or " + mend);
  }
}

Expr shape_of_text() {
  return call("translate", {col(Texts::column), sql::text("012345678"), sql::text("999999999")});
}

sql::Rel short_texts(const Texts& texts) {
  return texts.rows.filter(sql::infix(call("strlen", {col(Texts::column)}), "<=", sql::integer(longest_value)));
}

// A value that stands for those of its shape.
struct Numeral {
  int64_t read = 0;
  std::string text;
  std::array<Cell, 2> plain;  // if a point marks decimals, and if a comma does
  std::string unit;
  bool is_amount = false;
  bool is_like_code = false;

  Cell under(char mark) const {
    if (mark == either_mark) return plain[0] == plain[1] ? plain[0] : std::nullopt;
    return plain[mark == ',' ? 1 : 0];
  }
};

// The least and the greatest of each shape show any leading zero, and the most digits.
std::vector<Numeral> numerals_in(Job& job, const Texts& texts) {
  const Expr text = col(Texts::column);
  sql::Fields fields{{"read", col("read")}};
  for (const char* end : {"least", "greatest"}) {
    const Expr bare = bare_amount(col(end));
    const auto under = [&](char mark) {
      return only_if(matches(plain_number(bare, mark), R"([+-]?\d*\.?\d+([eE][+-]?\d+)?)"), plain_number(bare, mark));
    };
    // An IP address, or a telephone's or a company's number.
    const Expr is_like_code = matches(col(end), R"(\d+(\.\d{3}){3}|\d{3}( \d{3}){2,})");
    for (const Expr& each :
         {col(end), under('.'), under(','), unit_in(col(end)), sql::differs(bare, col(end)), is_like_code}) {
      fields.push_back({fmt("field_{}", fields.size()), each});
    }
  }
  const sql::Rel shapes =
      short_texts(texts)
          .group({{"read", read_of_place()}, {"shape", shape_of_text()}},
                 {{"least", sql::aggregate("min", {text})}, {"greatest", sql::aggregate("max", {text})}})
          .filter(matches(col("shape"), R"(\D{0,8}9[^a-zA-Z]*([eE][+-]?9+)?\D{0,8}|\D{0,4}-\D{0,4})"));
  std::vector<Numeral> numerals;
  for (const engine::Row& row : job.session.query(shapes.project(fields))) {
    for (const size_t at : {1U, 7U}) {
      numerals.push_back({engine::to_integer(row[0]),
                          *row[at],
                          {row[at + 1], row[at + 2]},
                          *row[at + 3],
                          row[at + 4] == "true",
                          row[at + 5] == "true"});
    }
  }
  std::ranges::sort(numerals, {}, [](const Numeral& each) { return std::tie(each.read, each.text); });
  return numerals;
}

// Elsewhere the file's own numbers are among the values, and those have a point.
bool is_delimited(const Job& job) {
  using enum project::FileFormat;
  const project::FileSettings& file = job.settings.table.file;
  const project::FileFormat format = file.format.value_or(project::format_by_ending(file.path.value).value_or(Csv));
  return job.settings.source.type == project::SourceType::Files && (format == Csv || format == Tsv);
}

EvidenceByRead evidence_of(const Job& job, const std::vector<Numeral>& numerals) {
  const bool has_own_numbers = !is_delimited(job);
  EvidenceByRead reads;
  for (const Numeral& numeral : numerals) {
    const auto& [point, comma] = numeral.plain;
    if (point == comma) continue;
    const bool is_of_point =
        contains({"$", "US$", "£", "¥", "₹"}, numeral.unit) || (has_own_numbers && point == numeral.text);
    Evidence one;
    (!point ? one.only[1] : !comma || is_of_point ? one.only[0] : one.either) = numeral.text;
    reads[numeral.read].merge(one);
  }
  return reads;
}

// The mark that its earlier values have shown, or 0.
char known_mark(const Job& job, const StoredColumn& column) {
  const char mark = Spelling::from_text(column.spelling).mark;
  if (mark != 0) return mark == either_mark ? '\0' : mark;
  const StoredColumn* old = job.before.column(column.name);
  return old != nullptr && is_number(old->type) && old->values.scale > 0 ? '.' : '\0';
}

// Whether there is cause to think that a point may group thousands. Spreadsheets that do that save with semicolons.
bool doubts_point(const Job& job, const StoredColumn& column) {
  if (column.declared && capacity_of(column.type).value_or(Capacity{.scale = 3}).scale >= 3) return false;
  bool has_point = false;
  for (const StoredColumn& other : job.state.columns) {
    const char mark = Spelling::from_text(other.spelling).mark;
    if (mark == ',') return true;
    has_point = has_point || (mark != either_mark && is_number(other.type) && other.values.scale > 0);
  }
  const auto found = job.state.memory.find("delimiter");
  const std::string delimiter = found == job.state.memory.end() ? "" : found->second;
  return !has_point && job.settings.table.file.delimiter.value_or(delimiter) == ";";
}

// Sets `obstacle` if some values are not for that mark.
char choose_mark(const Job& job, const Texts& texts, const std::vector<Numeral>& numerals, const StoredColumn& column,
                 std::string& obstacle) {
  if (const auto mark = job.settings.table.file.decimal) return *mark;
  const EvidenceByRead reads = evidence_of(job, numerals);
  const Evidence all = merged(reads);
  if (const char mark = known_mark(job, column)) {
    const size_t known = mark == ',' ? 1 : 0;
    require_same_way(job, texts, reads, known, column.name, set_decimal);
    if (all.only[1 - known]) obstacle = fmt("'{}' is not written as its earlier values were", *all.only[1 - known]);
    if (mark == '.' || is_delimited(job) || !all.only[0]) return mark;
    return either_mark;
  }
  if (const auto verdict = all.verdict()) return *verdict == 0 ? '.' : ',';
  if (!all.only[0] && !all.either) return either_mark;
  const auto has_comma = [](const Numeral& each) { return each.text.contains(','); };
  if (!all.only[0] && std::ranges::none_of(numerals, has_comma) && !doubts_point(job, column)) return '.';
  obstacle = all.doubt();
  return either_mark;
}

// The unit that all its amounts have. None if they differ, or if bare numbers beside them may mean something else.
std::optional<std::string> common_unit(const std::vector<Numeral>& numerals, bool had_bare_numbers) {
  std::string unit;
  for (const Numeral& numeral : numerals) {
    if (!numeral.plain[0] && !numeral.plain[1]) continue;
    if (!numeral.unit.empty() && !unit.empty() && numeral.unit != unit) return {};
    if (!numeral.unit.empty()) unit = numeral.unit;
    had_bare_numbers = had_bare_numbers || (numeral.unit.empty() && numeral.text != "0");
  }
  return unit.empty() || is_currency(unit) || !had_bare_numbers ? std::optional(unit) : std::nullopt;
}

// They are numbers only in a column that is declared so, as their unit is dropped.
void read_amounts(const std::vector<Numeral>& numerals, const StoredColumn& column, Spelling& spelling,
                  Reading& reading) {
  const auto amount = std::ranges::find_if(numerals, [&](const Numeral& each) {
    const bool is_known = spelling.of_amounts && (each.unit.empty() || each.unit == spelling.unit);
    return each.is_amount && !is_known && (each.plain[0] || each.plain[1]);
  });
  if (amount == numerals.end()) return;
  const std::optional<std::string> unit = common_unit(numerals, column.values.digits + column.values.scale > 0);
  if (!unit || !spelling.unit.empty()) {
    reading.obstacle = fmt("'{}' is not in the unit of its other values", amount->text);
    reading.setting = "tell the unit from the number in a model";
    reading.type = "text";
  } else if (column.declared) {
    spelling.of_amounts = true;
    spelling.unit = *unit;
  } else {
    const char* what = unit->empty() ? "a sign as accountants write it" : "a unit, which a number would lose";
    reading.obstacle = fmt("'{}' has {}", amount->text, *unit == "%" ? "a unit (as a number, 12% is 0.12)" : what);
  }
}

std::string decimal_for(const std::vector<Numeral>& numerals, char mark) {
  size_t scale = 0;
  for (const Numeral& numeral : numerals) {
    for (const Cell& plain : mark == either_mark ? numeral.plain : std::array{numeral.under(mark), Cell()}) {
      const size_t fraction = plain && plain->contains('.') ? plain->size() - plain->find('.') - 1 : 0;
      scale = std::max(scale, fraction + (numeral.unit == "%" ? 2 : 0));
    }
  }
  return fmt("decimal({},{})", scale > 6 ? decimal_digits : bigint_digits, std::max<size_t>(scale, 2));
}

bool needs_reading(const Job& job, const Profile& values, const StoredColumn& column) {
  if (values.has(LocalNumber | Amount)) return true;
  const std::optional<char> setting = job.settings.table.file.decimal;
  const char mark = setting.value_or(Spelling::from_text(column.spelling).mark);
  if (mark != 0) return mark != '.' && values.has(Decimal | Floating);
  return may_be_thousands(values) && known_mark(job, column) == 0 && doubts_point(job, column);
}

// For dates whose day and month have this between them.
EvidenceByRead evidence_of_order(Job& job, const Texts& texts, const std::string& divider) {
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
  for (const engine::Row& row : job.session.query(examples))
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
std::optional<size_t> choose_order(Job& job, const Texts& texts, const StoredColumn& column, const DateForm& form,
                                   const std::string& example, Reading& reading) {
  const EvidenceByRead reads = evidence_of_order(job, texts, form.divider);
  Evidence all = merged(reads);
  std::optional<size_t> order = all.verdict();
  std::string obstacle;
  if (!all.either) all.either = example;
  if (!order) obstacle = "the order of day and month is never guessed, and " + all.doubt();
  for (const std::string& format : Spelling::from_text(column.spelling).formats) {
    const bool is_month_first = format.contains(month_first(form.divider));
    if (!is_month_first && !format.contains(day_first(form.divider))) continue;
    order = is_month_first ? 1 : 0;
    require_same_way(job, texts, reads, *order, column.name, set_date_format(form));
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
std::vector<std::pair<std::string, DateForm>> date_forms_in(Job& job, const Texts& texts) {
  constexpr int64_t most_shapes = 20000;
  const sql::Rel shapes =
      short_texts(texts)
          .group({{"shape", shape_of_text()}}, {{"example", sql::aggregate("min", {col(Texts::column)})}})
          .filter(has_match(col("shape"), "99"))
          .sorted({{col("example")}}, most_shapes);
  std::vector<std::pair<std::string, DateForm>> forms;
  for (const engine::Row& row : job.session.query(shapes)) {
    Profile one;
    one.observe({sources::Value::Kind::Quoted, *row[1]});
    if (one.has(LocalDate)) forms.emplace_back(*row[1], date_form(*row[1]).value());
  }
  return forms;
}

bool follows_date_format(Job& job, const Texts& texts) {
  if (!job.settings.table.file.date_format) return false;
  const auto reads = [](const Converter& converter) {
    return sql::not_null(converter.instant_from_source(col(Texts::column), "VARCHAR"));
  };
  const Expr only_by_it = sql::all_of({reads(job.settings.converter()), sql::negate(reads(Converter("UTC", {})))});
  return has_row(job, texts.rows, only_by_it);
}

}  // namespace

Texts texts_in(const sql::Rel& rows, const Expr& text) {
  return {rows.project({{place_column, col(place_column)}, {Texts::column, trimmed(text)}})
              .filter(sql::infix(col(Texts::column), "<>", sql::text("")))};
}

Texts staged_texts(const Staged& staged, const std::string& column) {
  std::vector<sql::Rel> parts;
  for (const Piece& piece : staged.pieces) {
    const sql::Column* found = sql::find_column(piece.columns, column);
    if (found == nullptr || found->type != "VARCHAR") continue;
    const sql::Rel rows = piece.is_text ? piece.rows.filter(sql::is_null(col(malformed_column))) : piece.rows;
    parts.push_back(texts_in(rows, col(found->name)).rows);
  }
  return {parts.empty() ? sql::Rel() : sql::union_all(std::move(parts)), staged.parts};
}

bool has_row(Job& job, const sql::Rel& rows, const Expr& condition) {
  return !job.session.query(rows.filter(condition).project({{"found", sql::boolean(true)}}).first(1)).empty();
}

Cell first_text(Job& job, const Texts& texts, const Expr& condition) {
  const Expr first = sql::aggregate("min", {call("left", {col(Texts::column), sql::integer(longest_value)})});
  return job.session.query(texts.rows.filter(condition).group({}, {{"first", first}})).at(0).at(0);
}

bool may_be_thousands(const Profile& values) {
  return values.has(Decimal) && values.scale == 3 && values.digits > 0 && values.digits <= 3;
}

Reading read_numbers(Job& job, const Texts& texts, const Profile& values, StoredColumn& column) {
  if (!needs_reading(job, values, column)) return {values};
  const std::vector<Numeral> numerals = numerals_in(job, texts);
  const bool has_setting = job.settings.table.file.decimal.has_value();
  if (!column.settled && !has_setting && std::ranges::all_of(numerals, &Numeral::is_like_code)) return {values};
  Reading reading{{.traits = (values.traits & ~(Profile::numbers | LocalNumber | Amount | BeyondDouble)) | Irregular}};
  Spelling spelling = Spelling::from_text(column.spelling);
  spelling.mark = choose_mark(job, texts, numerals, column, reading.obstacle);
  if (!reading.obstacle.empty()) reading.setting = set_decimal;
  reading.type = decimal_for(numerals, spelling.mark);
  read_amounts(numerals, column, spelling, reading);
  const bool has_numbers =
      std::ranges::any_of(numerals, [](const Numeral& each) { return each.plain[0] || each.plain[1]; });
  for (const Numeral& numeral : numerals) {
    const Cell plain = numeral.under(spelling.mark);
    if (plain && (!numeral.is_amount || spelling.of_amounts)) {
      reading.values.observe({sources::Value::Kind::Spelled, *plain});
      continue;
    }
    reading.values.traits |= LocalNumber;
    if (!reading.obstacle.empty() || !has_numbers) continue;
    reading.obstacle = fmt("'{}' {}", numeral.text, has_setting ? "doesn't fit `decimal`" : "is no number");
    reading.type.clear();
  }
  column.spelling = spelling.text();
  return reading;
}

Reading read_dates(Job& job, const Texts& texts, const Profile& values, StoredColumn& column) {
  if (!values.has(LocalDate) || follows_date_format(job, texts)) return {values};
  Reading reading{.values = values, .type = values.has(Timestamp) ? "timestamp" : "date"};
  reading.values.traits = (values.traits & ~unsigned{LocalDate}) | Irregular;
  Spelling spelling = Spelling::from_text(column.spelling);
  std::map<std::string, std::optional<size_t>> orders{{"", 0}};
  for (const auto& [example, form] : date_forms_in(job, texts)) {
    if (has_time_of_day(form.format)) reading.type = "timestamp";
    if (!form.has_century) {
      reading.obstacle = fmt("the year of '{}' has no century", example);
      reading.setting = set_date_format(form);
    } else if (!orders.contains(form.divider)) {
      orders[form.divider] = choose_order(job, texts, column, form, example, reading);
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

}  // namespace granary::psa
