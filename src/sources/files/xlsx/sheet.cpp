#include "sources/files/xlsx/sheet.hpp"

#include <algorithm>
#include <utility>

#include "base/number.hpp"
#include "sources/files/header.hpp"
#include "sources/files/text_stream.hpp"
#include "sources/files/xlsx/workbook.hpp"

namespace granary::sources::xlsx {
namespace {

using Kind = Value::Kind;

constexpr size_t sheet_width = 16384;

struct Row {
  int64_t number = 0;
  std::vector<Value> cells;             // from column A to the last that is not blank
  std::map<size_t, std::string> flaws;  // by column: why its cell has no value
};

// Takes the header from a sheet's rows, and passes on the rest.
class Table {
 public:
  Table(const std::string& name, const project::SourceTable& table, Sink& sink)
      : name_(name), table_(table), sink_(sink) {
    if (!table.file.header) add_columns(declared_columns(table));
  }

  void add(Row& row) {
    if (row.number <= table_.file.skip.value_or(0) || row.cells.empty() || sink_.satisfied()) return;
    if (table_.file.header && header_.empty()) {
      header_ = row.cells;
      title_.emplace(name_, row.number, header_, table_);
      add_columns(header_columns(header_));
      return;
    }
    if (repeats_header(row.cells, header_)) return;
    if (title_) title_->observe(row.number, row.cells);
    if (row.cells.size() > columns_.size() && table_.file.header) {
      std::vector<Value> widened = header_;
      widened.resize(row.cells.size());
      add_columns(header_columns(widened));
    }
    row.cells.resize(std::max(row.cells.size(), columns_.size()));
    if (const std::string flaw = flaw_of(row); flaw.empty()) {
      sink_.add_row(row.number, row.cells);
    } else {
      sink_.add_malformed(row.number, flaw, row.cells, {});
    }
  }

  void finish() {
    if (title_) title_->finish();
  }

 private:
  void add_columns(const std::vector<SourceColumn>& all) {
    while (columns_.size() < all.size()) sink_.add_column(columns_.emplace_back(all[columns_.size()]));
  }

  std::string flaw_of(const Row& row) const {
    if (row.cells.size() > columns_.size()) {
      return fmt("the row has {}, not {}", counted(std::ssize(row.cells), "cell"), columns_.size());
    }
    for (const auto& [column, flaw] : row.flaws) {
      const std::string& name = columns_[column].name;
      const auto is_it = [&](const Text& excluded) { return folded(excluded.value) == folded(name); };
      if (std::ranges::none_of(table_.exclude, is_it)) return fmt("{}: {}", name, flaw);
    }
    return {};
  }

  const std::string& name_;
  const project::SourceTable& table_;
  Sink& sink_;
  std::vector<Value> header_;
  std::optional<TitleCheck> title_;
  std::vector<SourceColumn> columns_;
};

// Turns the elements of a sheet into rows. Empty rows and cells may be left out there, and so may positions.
class Cells {
 public:
  Cells(const Workbook& book, std::optional<char> decimal, Table& table)
      : book_(book), decimal_(decimal), table_(table) {}

  void open(const XmlTag& tag) {
    if (tag.name == "sheetData") in_data_ = true;
    if (!in_data_) return;
    inline_.open(tag.name);
    if (tag.name == "row") start_row(tag["r"]);
    if (tag.name == "c") start_cell(tag);
  }

  void close(std::string_view name, const std::string& text) {
    if (name == "sheetData") in_data_ = false;
    if (!in_data_) return;
    inline_.close(name, text);
    if (name == "v") cell_.stored = text;
    if (name == "f") cell_.has_formula = true;
    if (name == "c") end_cell();
    if (row_bytes_ + inline_.size() > longest_row) {
      throw book_.damaged(fmt("row {} is longer than {} MB", row_.number, longest_row >> 20U));
    }
    if (name == "row") end_row();
  }

 private:
  struct Cell {
    size_t column = 0;
    std::string type;
    size_t style = 0;
    std::string stored;
    bool has_formula = false;
  };

  void start_row(std::string_view position) {
    const auto number =
        position.empty() ? row_.number + 1 : static_cast<int64_t>(parse_number<size_t>(position).value_or(0));
    if (number <= row_.number) throw book_.damaged(fmt("the rows after row {} are out of order", row_.number));
    row_.number = number;
    row_.cells.clear();
    row_.flaws.clear();
    row_bytes_ = 0;
    next_column_ = 0;
  }

  void start_cell(const XmlTag& tag) {
    size_t letters = 0;  // A is 1, and AA is 27
    for (const char c : lower(tag["r"].substr(0, 4))) {
      if (c >= 'a' && c <= 'z') letters = (letters * 26) + static_cast<size_t>(c - 'a' + 1);
    }
    cell_ = {.column = letters == 0 ? next_column_ : letters - 1,
             .type = std::string(tag["t"]),
             .style = parse_number<size_t>(tag["s"]).value_or(0)};
    if (cell_.column >= sheet_width) throw book_.damaged(fmt("row {} has a cell past the last column", row_.number));
    next_column_ = cell_.column + 1;
  }

  void end_cell() {
    Value value = cell_value();
    if (cell_.type == "e" && !value.text.empty()) {
      row_.flaws[cell_.column] = "the cell holds an error";
    } else if (cell_.has_formula && value.text.empty() && cell_.type != "str" && cell_.type != "s") {
      row_.flaws[cell_.column] = "the cell's formula has no saved result; open the workbook in Excel and save it";
    } else if (value.text.empty()) {
      return;
    }
    if (value.text.empty()) value.kind = Kind::Null;
    row_bytes_ += value.text.size();
    row_.cells.resize(std::max(row_.cells.size(), cell_.column + 1));
    row_.cells[cell_.column] = std::move(value);
  }

  Value cell_value() {
    // Numbers and dates often end up in cells of text, so those are typed as a CSV file's fields are.
    if (cell_.type == "inlineStr") return {Kind::Spelled, inline_.take()};
    if (cell_.type == "str") return {Kind::Spelled, unescaped(cell_.stored)};
    const std::string stored(trim(cell_.stored));
    if (stored.empty()) return {};
    if (cell_.type == "s") return {Kind::Spelled, book_.shared_string(stored)};
    if (cell_.type == "b") return {Kind::Spelled, stored == "0" || stored == "false" ? "false" : "true"};
    if (cell_.type == "e" || cell_.type == "d") return {Kind::Spelled, stored};
    std::string number = book_.number(stored, cell_.style);
    if (decimal_ && !number.contains(':')) std::ranges::replace(number, '.', *decimal_);
    return {Kind::Spelled, std::move(number)};
  }

  void end_row() {
    while (!row_.cells.empty() && is_blank(row_.cells.back()) && !row_.flaws.contains(row_.cells.size() - 1)) {
      row_.cells.pop_back();
    }
    table_.add(row_);
  }

  const Workbook& book_;
  std::optional<char> decimal_;
  Table& table_;
  bool in_data_ = false;
  Row row_;
  size_t row_bytes_ = 0;
  size_t next_column_ = 0;
  Cell cell_;
  RichText inline_;
};

}  // namespace

void read_sheet(const std::filesystem::path& file, const std::string& name, const project::SourceTable& table,
                Sink& sink) {
  const Workbook book(file, name);
  Table rows(name, table, sink);
  Cells cells(book, table.file.decimal, rows);
  book.parse_sheet(book.sheet_member(table.file.sheet),
                   {std::bind_front(&Cells::open, &cells), std::bind_front(&Cells::close, &cells)},
                   [&] { return sink.satisfied(); });
  rows.finish();
}

}  // namespace granary::sources::xlsx
