#include <algorithm>
#include <ranges>

#include "history/schema/evidence.hpp"
#include "history/schema/numerals.hpp"
#include "history/schema/patterns.hpp"
#include "history/schema/types.hpp"
#include "sources/files/hints.hpp"

namespace granary::history {
namespace {

using engine::Cell;
using sql::col;
using sql::Expr;
using enum Profile::Trait;

const std::string set_decimal = R"(set the table's `decimal` to "," or ".")";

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
std::vector<Numeral> numerals_in(TableUpdate& update, const Texts& texts) {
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
  for (const engine::Row& row : update.session.query(shapes.project(fields))) {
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
bool is_delimited(const TableUpdate& update) {
  using enum project::FileFormat;
  const project::FileSettings& file = update.settings.table.file;
  const project::FileFormat format = file.format.value_or(project::format_by_ending(file.path.value).value_or(Csv));
  return update.settings.source.type == project::SourceType::Files && (format == Csv || format == Tsv);
}

EvidenceByRead evidence_of(const std::vector<Numeral>& numerals, bool has_own_numbers) {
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
char known_mark(const TableUpdate& update, const StoredColumn& column) {
  const char mark = Spelling::from_text(column.spelling).mark;
  if (mark != 0) return mark == either_mark ? '\0' : mark;
  const StoredColumn* old = update.before.column(column.name);
  return old != nullptr && old->type.is_number() && old->values.scale > 0 ? '.' : '\0';
}

bool has_semicolons(const TableUpdate& update) {
  const auto found = update.state.memory.find("delimiter");
  return update.settings.table.file.delimiter.value_or(found == update.state.memory.end() ? "" : found->second) == ";";
}

bool has_dotted_text(const TableUpdate& update, const StoredColumn& column) {
  return std::ranges::any_of(
      concat(update.settings.source_names(column.name), Names{column.name}),
      [&](const std::string& name) { return update.state.memory.contains(sources::dotted_text_key(name)); });
}

// A value such as 1,2 or 101,102,103, unless the column's values show that they are numbers with that mark.
Cell possible_list(const TableUpdate& update, const std::vector<Numeral>& numerals, char mark) {
  Cell list;
  bool has_two_decimals = true;
  bool has_equal_items = true;
  for (const Numeral& numeral : numerals) {
    const std::string& text = numeral.text;
    if (text.find_first_not_of("0123456789,") != std::string::npos) return {};
    for (const auto item : std::views::split(text, ',')) has_equal_items = has_equal_items && item.size() == 3;
    if (!text.contains(',')) continue;
    has_two_decimals = has_two_decimals && text.size() - text.find(',') == 3;
    if (!list) list = text;
  }
  const bool is_plain = mark == ',' ? has_two_decimals || has_semicolons(update) : !has_equal_items;
  return is_plain ? std::nullopt : list;
}

// Whether there is cause to think that a point may group thousands. Spreadsheets that do that save with semicolons.
bool doubts_point(const TableUpdate& update, const StoredColumn& column) {
  if (column.declared && capacity_of(column.type).value_or(Capacity{.scale = 3}).scale >= 3) return false;
  bool has_point = false;
  for (const StoredColumn& other : update.state.columns) {
    const char mark = Spelling::from_text(other.spelling).mark;
    if (mark == ',') return true;
    has_point = has_point || (mark != either_mark && other.type.is_number() && other.values.scale > 0);
  }
  return !has_point && has_semicolons(update);
}

// Sets `obstacle` if some values are not for that mark.
char choose_mark(const TableUpdate& update, const Texts& texts, const std::vector<Numeral>& numerals,
                 const StoredColumn& column, std::string& obstacle) {
  if (const auto mark = update.settings.table.file.decimal) return *mark;
  const bool has_own_numbers =
      !is_delimited(update) && (known_mark(update, column) != 0 || !has_dotted_text(update, column));
  const EvidenceByRead reads = evidence_of(numerals, has_own_numbers);
  const Evidence all = merged(reads);
  if (const char mark = known_mark(update, column)) {
    const size_t known = mark == ',' ? 1 : 0;
    require_same_way(update, texts, reads, known, column.name, set_decimal);
    if (all.only[1 - known]) obstacle = fmt("'{}' is not written as its earlier values were", *all.only[1 - known]);
    if (mark == '.' || is_delimited(update) || !all.only[0]) return mark;
    return either_mark;
  }
  if (const auto verdict = all.verdict()) {
    const char mark = *verdict == 0 ? '.' : ',';
    const Cell list = column.declared ? std::nullopt : possible_list(update, numerals, mark);
    if (!list) return mark;
    obstacle = fmt("'{}' may be a list", *list);
    return either_mark;
  }
  if (!all.only[0] && !all.either) return either_mark;
  const auto has_comma = [](const Numeral& each) { return each.text.contains(','); };
  if (!all.only[0] && std::ranges::none_of(numerals, has_comma) && !doubts_point(update, column)) return '.';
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

bool needs_reading(const TableUpdate& update, const Profile& values, const StoredColumn& column) {
  if (values.has(LocalNumber | Amount)) return true;
  const std::optional<char> setting = update.settings.table.file.decimal;
  const char mark = setting.value_or(Spelling::from_text(column.spelling).mark);
  if (mark != 0) return mark != '.' && values.has(Decimal | Floating);
  return may_be_thousands(values) && known_mark(update, column) == 0 && doubts_point(update, column);
}

}  // namespace

bool may_be_thousands(const Profile& values) {
  return values.has(Decimal) && values.scale == 3 && values.digits > 0 && values.digits <= 3;
}

Reading read_numbers(TableUpdate& update, const Texts& texts, const Profile& values, StoredColumn& column) {
  if (!needs_reading(update, values, column)) return {values};
  const std::vector<Numeral> numerals = numerals_in(update, texts);
  const bool has_setting = update.settings.table.file.decimal.has_value();
  if (!column.settled && !has_setting && std::ranges::all_of(numerals, &Numeral::is_like_code)) return {values};
  Reading reading{{.traits = (values.traits & ~(Profile::numbers | LocalNumber | Amount | BeyondDouble)) | Irregular}};
  Spelling spelling = Spelling::from_text(column.spelling);
  spelling.mark = choose_mark(update, texts, numerals, column, reading.obstacle);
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

}  // namespace granary::history
