#include "sources/files/titles.hpp"

#include <algorithm>
#include <cctype>

#include "base/number.hpp"

namespace granary::sources {
namespace {

constexpr size_t rows_that_show_a_title = 30;

struct Shape {
  size_t filled = 0;
  size_t reach = 0;      // up to the last field that is filled
  bool has_gap = false;  // between fields that are filled
  size_t figures = 0;
  size_t periods = 0;  // figures that start with a year

  // Columns are often named after a series of years or months.
  bool has_values() const { return figures > (periods > 1 ? periods : 0); }
};

bool starts_with_year(std::string_view text) {
  constexpr int earliest = 1900;
  constexpr int latest = 2100;
  const int year = parse_number<int>(text.substr(0, text.find_first_of("-/ Q"))).value_or(0);
  return year >= earliest && year <= latest;
}

Shape shape_of(const Row& row) {
  Shape shape;
  for (size_t i = 0; i < row.fields.size(); ++i) {
    if (is_blank(row.fields[i])) continue;
    shape.has_gap = shape.has_gap || (shape.filled > 0 && shape.reach < i);
    ++shape.filled;
    shape.reach = i + 1;
    if (!is_figure(row.fields[i])) continue;
    ++shape.figures;
    if (starts_with_year(trim(row.fields[i].text))) ++shape.periods;
  }
  return shape;
}

// Whether the first of the rows has words where the others have figures.
bool heads_figures(std::span<const Row> rows, size_t column) {
  const Value& name = rows[0].fields[column];
  return !is_blank(name) && !is_figure(name) && is_column_of_figures(rows.subspan(1), column);
}

bool heads_figures(std::span<const Row> rows) {
  for (size_t column = 0; column < rows[0].fields.size(); ++column) {
    if (heads_figures(rows, column)) return true;
  }
  return false;
}

bool is_common_name(const Value& field) {
  static const Names names{"id",       "name",   "first name", "last name", "city",  "country",
                           "email",    "phone",  "address",    "code",      "sku",   "description",
                           "category", "status", "qty",        "quantity",  "price", "amount"};
  return contains(names, lower(trim(field.text)));
}

bool starts_small(const Value& field) {
  return !is_blank(field) && std::islower(static_cast<unsigned char>(trim(field.text)[0])) != 0;
}

bool starts_big(const Value& field) {
  return !is_blank(field) && std::isupper(static_cast<unsigned char>(trim(field.text)[0])) != 0;
}

// Whether a row is worded as columns' names are, and neither the first row nor those beneath it are.
bool reads_as_names(std::span<const Row> rows, size_t row) {
  const auto is_like_name = [](const Value& field) {
    return is_blank(field) || starts_small(field) || is_common_name(field);
  };
  const std::span<const Row> beneath = rows.subspan(row + 1);
  if (beneath.empty() || std::ranges::all_of(rows[0].fields, is_like_name)) return false;
  const auto has_common_name = [](const Row& each) { return std::ranges::any_of(each.fields, is_common_name); };
  if (has_common_name(rows[row])) return std::ranges::none_of(beneath, has_common_name);
  const auto has_capital = [](const Row& each) { return std::ranges::any_of(each.fields, starts_big); };
  return beneath.size() > 1 && std::ranges::all_of(rows[row].fields, starts_small) &&
         std::ranges::all_of(beneath, has_capital);
}

// Whether a row has a capitalised word in a column that has only figures beneath it, and none above.
bool starts_figures(std::span<const Row> rows, size_t row) {
  for (size_t column = 0; column < rows[row].fields.size(); ++column) {
    const auto has_figure = [&](const Row& each) {
      return column < each.fields.size() && is_figure(each.fields[column]);
    };
    const Value& name = rows[row].fields[column];
    if (starts_big(name) && name.text.size() > 3 && rows.size() > row + 2 &&
        std::ranges::none_of(rows.first(row), has_figure) && std::ranges::all_of(rows.subspan(row + 1), has_figure)) {
      return true;
    }
  }
  return false;
}

// A value under one gap between names only shows a column that has none. Under several, the names may be of groups.
bool is_wider(const Shape& row, const Shape& first) {
  const bool fills_gaps = first.has_gap && row.filled > first.filled + 1;
  return row.filled > first.filled && (row.reach > first.reach || first.filled == 1 || fills_gaps);
}

// Where a table starts that is wider than the first row. 0 if there is none.
size_t start_of_wider_table(std::span<const Row> rows, std::span<const Shape> shapes) {
  const Shape& first = shapes[0];
  const auto wider = [&](const Shape& row) { return is_wider(row, first); };
  const auto likeness_to_header = [&](const Shape& row) {
    return std::pair(wider(row), row.figures > 0 ? 0 : row.filled);
  };
  const Shape likeliest = std::ranges::max(shapes.subspan(1), {}, likeness_to_header);
  // A header may have figures or a gap, and so be less like one than a row beneath it.
  const auto rival = std::ranges::find_if(shapes, [&](const Shape& row) {
    return row.filled >= likeliest.filled ||
           (row.filled > 1 && row.filled + 1 == likeliest.filled && row.reach >= likeliest.reach);
  });
  const auto start = static_cast<size_t>(rival - shapes.begin());
  const std::span<const Shape> table = shapes.subspan(start);
  const auto wide = std::ranges::count_if(table, wider);
  const bool is_odd_row = wide == 1 && shapes.size() > 2 && !rows[start].follows_gap;
  if (wide * 2 <= std::ssize(table) || is_odd_row) return 0;
  // Otherwise it may as well be a header that lacks a name, over rows that each have a field too many.
  const bool is_over_figures = rival->figures == 0 && std::ranges::any_of(table, &Shape::figures);
  const bool is_lone_name = first.filled == 1 && (first.reach == 1 || rival->filled > 2);
  const bool stands_over_table = is_lone_name && (wide > 1 || rival->figures == 0);
  return is_over_figures || stands_over_table ? start : 0;
}

bool is_surely_header(std::span<const Row> rows, std::span<const Shape> shapes, size_t row) {
  if (may_hold_data(rows, row)) return false;
  if (heads_figures(rows.subspan(row))) return true;
  const bool names_a_year =
      shapes[row].figures == shapes[row].periods && row + 1 < shapes.size() && shapes[row + 1].periods == 0;
  if (shapes[row].has_values() && !names_a_year) return false;
  if (shapes[0].filled == 1 && reads_as_names(rows, row)) return true;
  const bool is_set_apart = std::ranges::any_of(rows.subspan(1, row), &Row::follows_gap) ||
                            rows[0].fields[0].text.starts_with('#') || shapes[row].periods > 1;
  // As a spreadsheet saves a title. Over two columns, it may be a header that lacks a name.
  const bool is_padded = rows[0].fields.size() >= shapes[row].reach && shapes[row].filled > 2;
  return is_set_apart || (is_padded && shapes[0].filled == 1);
}

// Notes such as "Exported on,2024-04-01" may be as wide as the table, and then only a gap sets them apart.
Heading heading_after_notes(std::span<const Row> rows, std::span<const Shape> shapes) {
  const auto after = std::ranges::find_if(rows.subspan(1), &Row::follows_gap);
  const auto row = static_cast<size_t>(after - rows.begin());
  if (after == rows.end() || shapes[row].filled < 2 || shapes[row].figures > 0) return {};
  if (may_hold_data(rows, row)) return {};
  if (std::ranges::equal(after->fields, rows[0].fields, {}, &Value::text, &Value::text)) return {};
  if (shapes[0].has_values() && heads_figures(rows.subspan(row))) return {row};
  const bool is_only_gap = row + 1 < rows.size() && !rows[row + 1].follows_gap;
  if (is_only_gap && !heads_figures(rows.first(row)) && reads_as_names(rows, row)) return {row};
  if (heads_figures(rows.subspan(row), first_filled(after->fields))) return {row, true};
  if (is_only_gap && starts_figures(rows, row)) return {row, true};
  return {};
}

}  // namespace

bool may_hold_data(std::span<const Row> rows, size_t header) {
  const size_t width = count_filled(rows[header].fields);
  const std::span<const Row> beneath = rows.subspan(header + 1);
  // As in a file that was sorted with its header.
  const auto is_like_those_beneath = [&](const Row& row) {
    for (size_t i = 0; i < row.fields.size(); ++i) {
      if (!is_blank(row.fields[i]) && is_figure(row.fields[i]) != is_column_of_figures(beneath, i)) return false;
    }
    return count_filled(row.fields) * 3 > width * 2 && !rows[header].follows_gap;
  };
  return std::ranges::any_of(rows.first(header), [&](const Row& row) {
    const Shape shape = shape_of(row);
    if (shape.filled < 2) return false;
    const bool is_full = shape.filled >= width && width > 2;
    return (is_full && shape.figures > 0) || is_figure(row.fields[first_filled(row.fields)]) ||
           is_like_those_beneath(row);
  });
}

Heading heading_by_shape(std::span<const Row> rows) {
  if (rows.size() == 1) return {};
  rows = rows.first(std::min(rows.size(), rows_that_show_a_title + 1));
  std::vector<Shape> shapes(rows.size());
  std::ranges::transform(rows, shapes.begin(), shape_of);
  const size_t row = start_of_wider_table(rows, shapes);
  if (row == 0) return heading_after_notes(rows, shapes);
  if (is_surely_header(rows, shapes, row)) return {row};
  const bool only_lacks_names = shapes[0].filled > 1 && shapes[0].reach >= shapes[row].reach;
  return only_lacks_names ? Heading{} : Heading{row, true};
}

}  // namespace granary::sources
