#include "sources/files/xlsx/cells.hpp"

#include <algorithm>
#include <utility>

#include "base/number.hpp"
#include "sources/files/text_stream.hpp"

namespace granary::sources::xlsx {
namespace {

using Kind = Value::Kind;

constexpr size_t sheet_width = 16384;

// Of a cell such as AA7, where A is 1 and AA is 27. 0 if it names none.
size_t column_of(std::string_view position) {
  size_t letters = 0;
  for (const char c : lower(position.substr(0, 4))) {
    if (c >= 'a' && c <= 'z') letters = (letters * 26) + static_cast<size_t>(c - 'a' + 1);
  }
  return letters;
}

bool is_dotted(std::string_view text) {
  constexpr size_t group = 4;
  return text.size() > group && text[text.size() - group] == '.' && parse_number<double>(text).has_value();
}

// Whether some formula has a result that no program writes as a placeholder.
bool has_worked_formula(const Workbook& book, const std::string& member) {
  bool is_formula = false;
  bool found = false;
  const auto open = [&](const XmlTag& tag) {
    if (tag.name == "c" || tag.name == "f") is_formula = tag.name == "f";
  };
  const auto close = [&](std::string_view name, const std::string& text) {
    found = found || (name == "v" && is_formula && !trim(text).empty() && text != "0");
  };
  book.parse_sheet(member, {open, close}, [&] { return found; });
  return found;
}

// Turns the elements of a sheet into rows. Empty rows and cells may be left out there, and so may positions.
class Cells {
 public:
  Cells(const Workbook& book, const std::string& member, const project::FileSettings& settings,
        const std::function<bool(SheetRow&)>& take)
      : book_(book), member_(member), settings_(settings), take_(take) {}

  bool has_enough() const { return has_enough_; }

  void open(const XmlTag& tag) {
    if (tag.name == "sheetData") in_data_ = true;
    if (!in_data_) return;
    inline_.open(tag.name);
    if (tag.name == "row") start_row(tag["r"]);
    if (tag.name == "c") start_cell(tag);
    if (tag.name == "f" && tag["t"] == "array") start_array(tag["ref"]);
  }

  void close(std::string_view name, const std::string& text) {
    if (name == "sheetData") in_data_ = false;
    if (!in_data_) return;
    inline_.close(name, text);
    if (name == "v") cell_.stored = text;
    if (name == "f") cell_.has_formula = true;
    if (name == "c") end_cell();
    if (row_bytes_ + inline_.size() > longest_row) {
      throw book_.damaged(fmt("row {} is longer than {} MB", row_.line, longest_row >> 20U));
    }
    if (name == "row") end_row();
  }

 private:
  struct Cell {
    size_t column = 0;
    std::string type;
    size_t style = 0;
    std::optional<std::string> stored;
    bool has_formula = false;
  };

  void start_row(std::string_view position) {
    const auto number =
        position.empty() ? row_.line + 1 : static_cast<int64_t>(parse_number<size_t>(position).value_or(0));
    if (number <= row_.line) throw book_.damaged(fmt("the rows after row {} are out of order", row_.line));
    row_.line = number;
    row_.fields.clear();
    row_.flaws.clear();
    row_.dotted_texts.clear();
    row_bytes_ = 0;
    next_column_ = 0;
  }

  void start_cell(const XmlTag& tag) {
    const size_t letters = column_of(tag["r"]);
    cell_ = {.column = letters == 0 ? next_column_ : letters - 1,
             .type = std::string(tag["t"]),
             .style = parse_number<size_t>(tag["s"]).value_or(0)};
    if (cell_.column >= sheet_width) throw book_.damaged(fmt("row {} has a cell past the last column", row_.line));
    next_column_ = cell_.column + 1;
  }

  // One formula fills a range such as D2:E9, and only its first cell has it.
  void start_array(std::string_view range) {
    const std::string_view last = range.substr(range.find(':') + 1);
    const auto line = parse_number<int64_t>(last.substr(std::min(last.find_first_of("123456789"), last.size())));
    for (size_t column = cell_.column; column < std::min(column_of(last), sheet_width); ++column) {
      array_ends_[column] = line.value_or(0);
    }
  }

  bool lacks_result() {
    const auto array = array_ends_.find(cell_.column);
    if (!cell_.has_formula && (array == array_ends_.end() || array->second < row_.line)) return false;
    if (cell_.type == "inlineStr") return false;
    if (!cell_.stored) return true;
    if (cell_.type == "str" || cell_.type == "s") return false;
    if (trim(*cell_.stored).empty()) return true;
    // Programs that can't work formulas out write 0 for them all, and ask Excel to do it.
    if (!book_.awaits_calculation() || cell_.type == "b" || *cell_.stored != "0") return false;
    if (!has_results_) has_results_ = has_worked_formula(book_, member_);
    return !*has_results_;
  }

  void end_cell() {
    Value value = cell_value();
    if (cell_.type == "e" && !value.text.empty() && !contains(settings_.nulls, value.text)) {
      row_.flaws[cell_.column] = "the cell holds an error";
    } else if (lacks_result()) {
      row_.flaws[cell_.column] = "the cell's formula has no saved result; open the workbook in Excel and save it";
      value = {};
    } else if (value.text.empty()) {
      return;
    }
    if (value.text.empty()) value.kind = Kind::Null;
    const bool is_text = cell_.type == "s" || cell_.type == "str" || cell_.type == "inlineStr";
    if (is_text && is_dotted(trim(value.text))) row_.dotted_texts.push_back(cell_.column);
    row_bytes_ += value.text.size();
    row_.fields.resize(std::max(row_.fields.size(), cell_.column + 1));
    row_.fields[cell_.column] = std::move(value);
  }

  Value cell_value() {
    // Numbers and dates often end up in cells of text, so those are typed as a CSV file's fields are.
    if (cell_.type == "inlineStr") return {Kind::Spelled, inline_.take()};
    if (cell_.type == "str") return {Kind::Spelled, unescaped(cell_.stored.value_or(""))};
    const std::string stored(trim(cell_.stored.value_or("")));
    if (stored.empty()) return {};
    if (cell_.type == "s") return {Kind::Spelled, book_.shared_string(stored)};
    if (cell_.type == "b") return {Kind::Spelled, stored == "0" || stored == "false" ? "false" : "true"};
    if (cell_.type == "e" || cell_.type == "d") return {Kind::Spelled, stored};
    std::string number = book_.number(stored, cell_.style);
    if (settings_.decimal && !number.contains(':')) std::ranges::replace(number, '.', *settings_.decimal);
    return {Kind::Spelled, std::move(number)};
  }

  void end_row() {
    while (!row_.fields.empty() && is_blank(row_.fields.back()) && !row_.flaws.contains(row_.fields.size() - 1)) {
      row_.fields.pop_back();
    }
    if (row_.line <= settings_.skip.value_or(0) || row_.fields.empty() || has_enough_) return;
    row_.follows_gap = std::exchange(last_line_, row_.line) < row_.line - 1;
    has_enough_ = !take_(row_);
  }

  const Workbook& book_;
  const std::string& member_;
  const project::FileSettings& settings_;
  const std::function<bool(SheetRow&)>& take_;
  bool has_enough_ = false;
  std::optional<bool> has_results_;  // once it matters
  bool in_data_ = false;
  SheetRow row_;
  int64_t last_line_ = 0;                 // that was taken
  std::map<size_t, int64_t> array_ends_;  // by column: the last line that a formula above fills
  size_t row_bytes_ = 0;
  size_t next_column_ = 0;
  Cell cell_;
  RichText inline_;
};

}  // namespace

void read_rows(const Workbook& book, const std::string& member, const project::FileSettings& settings,
               const std::function<bool(SheetRow&)>& take) {
  Cells cells(book, member, settings, take);
  book.parse_sheet(member, {std::bind_front(&Cells::open, &cells), std::bind_front(&Cells::close, &cells)},
                   [&] { return cells.has_enough(); });
}

}  // namespace granary::sources::xlsx
