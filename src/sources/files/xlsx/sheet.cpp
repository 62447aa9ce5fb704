#include "sources/files/xlsx/sheet.hpp"

#include <algorithm>

#include "sources/files/body.hpp"
#include "sources/files/header.hpp"
#include "sources/files/hints.hpp"
#include "sources/files/xlsx/cells.hpp"

namespace granary::sources::xlsx {
namespace {

const std::string sheet_key = "sheet";

// A sheet's first rows.
class Sample {
 public:
  // False once it has enough.
  bool add(const SheetRow& row) {
    rows_.push_back(row);
    for (const Value& cell : row.fields) bytes_ += cell.text.size();
    return rows_.size() < sampled_rows && (bytes_ < sampled_bytes || rows_.size() == 1);
  }

  std::span<SheetRow> rows() { return rows_; }

  // All of one length, as the sheet would be saved as text.
  std::vector<Row> padded() const {
    size_t width = 0;
    for (const Row& row : rows_) width = std::max(width, std::min(row.fields.size(), most_columns));
    std::vector<Row> rows(rows_.begin(), rows_.end());
    for (Row& row : rows) row.fields.resize(width);
    return rows;
  }

 private:
  std::vector<SheetRow> rows_;
  size_t bytes_ = 0;
};

std::vector<Row> first_rows(const Workbook& book, const Workbook::Sheet& sheet, const project::FileSettings& settings) {
  Sample sample;
  read_rows(book, sheet.member, settings, std::bind_front(&Sample::add, &sample));
  return sample.padded();
}

bool has_table(std::span<const Row> rows) {
  return std::ranges::any_of(rows, [](const Row& row) { return count_filled(row.fields) > 1; });
}

// The first that is shown, unless it has only notes and the table is on another.
Workbook::Sheet default_sheet(const Workbook& book, const std::string& file, const Reading& reading) {
  const std::vector<Workbook::Sheet> sheets = book.shown_sheets();
  const auto last = reading.memory.find(sheet_key);
  const bool was_first = last == reading.memory.end() ? !reading.is_first : last->second == sheets[0].name;
  if (sheets.size() == 1 || was_first || !reading.table.file.header) return sheets[0];
  const HeaderFinder finder(reading);
  const std::vector<Row> first = first_rows(book, sheets[0], reading.table.file);
  if (finder.find(first).is_known()) return sheets[0];
  std::vector<Workbook::Sheet> known;
  std::vector<Workbook::Sheet> tables;
  for (const Workbook::Sheet& sheet : std::span(sheets).subspan(1)) {
    const std::vector<Row> rows = first_rows(book, sheet, reading.table.file);
    if (finder.find(rows).is_known()) known.push_back(sheet);
    if (has_table(rows)) tables.push_back(sheet);
  }
  // Another table may share a column with this one, so a first sheet that has a table gives way only to the same sheet.
  if (known.size() == 1 && (!has_table(first) || (last != reading.memory.end() && last->second == known[0].name)))
    return known[0];
  if (has_table(first) || tables.empty()) return sheets[0];
  if (first.empty() && tables.size() == 1 && reading.is_first) return tables[0];
  const auto is_prose = [](const Value& cell) { return std::ranges::count(trim(cell.text), ' ') > 1; };
  if (!first.empty() && std::ranges::none_of(first[0].fields, is_prose)) return sheets[0];
  throw failed(fmt("the first sheet of {}, '{}', seems to have no table", file, sheets[0].name),
               fmt("set the table's `sheet`, such as to '{}'", tables[0].name));
}

// Finds the header among a sheet's first rows, and passes on those beneath it.
class Table {
 public:
  Table(const std::string& name, const Reading& reading, Sink& sink)
      : name_(name), reading_(reading), table_(reading.table), sink_(sink) {}

  bool add(SheetRow& row) {
    if (body_) {
      pass_on(row);
    } else if (!sample_.add(row)) {
      start();
    }
    return !body_ || !sink_.satisfied();
  }

  void finish() {
    if (!body_) start();
    body_->finish();
  }

 private:
  void start() {
    std::vector<Row> rows = sample_.padded();
    size_t above = 0;
    if (!table_.file.header) {
      add_columns(declared_columns(table_));
    } else if (!rows.empty()) {
      const HeaderFinder finder(reading_);
      const Heading heading = finder.find(rows);
      finder.settle(name_, rows, heading);
      header_ = sample_.rows()[heading.row].fields;
      add_columns(header_columns(header_, table_));
      above = heading.row + 1;
    }
    for (Row& row : std::span(rows).subspan(above)) {
      for (Value& cell : row.fields) apply_nulls(table_.file, cell);
    }
    body_ = std::make_unique<Body>(std::span(rows).first(above), std::span(rows).subspan(above), Body::Medium::Sheet,
                                   sink_);
    for (SheetRow& row : sample_.rows().subspan(above)) {
      if (!sink_.satisfied()) pass_on(row);
    }
  }

  void pass_on(SheetRow& row) {
    if (row.fields.size() > columns_.size() && table_.file.header) {
      body_->release();
      std::vector<Value> widened = header_;
      widened.resize(row.fields.size());
      add_columns(header_columns(widened, table_));
    }
    row.fields.resize(std::max(row.fields.size(), columns_.size()));
    for (Value& cell : row.fields) apply_nulls(table_.file, cell);
    for (const size_t column : row.dotted_texts) {
      if (column < columns_.size()) reading_.memory[dotted_text_key(columns_[column].name)] = "yes";
    }
    body_->add(row.line, row.fields, row.follows_gap, flaw_of(row));
  }

  void add_columns(const std::vector<SourceColumn>& all) {
    while (columns_.size() < all.size()) sink_.add_column(columns_.emplace_back(all[columns_.size()]));
  }

  std::string flaw_of(const SheetRow& row) const {
    if (row.fields.size() > columns_.size()) {
      return fmt("the row has {}, not {}", counted(std::ssize(row.fields), "cell"), columns_.size());
    }
    for (const auto& [column, flaw] : row.flaws) {
      const std::string& name = columns_[column].name;
      if (!is_excluded(table_, name)) return fmt("{}: {}", name, flaw);
    }
    return {};
  }

  const std::string& name_;
  const Reading& reading_;
  const project::SourceTable& table_;
  Sink& sink_;
  Sample sample_;
  std::vector<Value> header_;
  std::vector<SourceColumn> columns_;
  std::unique_ptr<Body> body_;
};

}  // namespace

void read_sheet(const std::filesystem::path& file, const std::string& name, const Reading& reading, Sink& sink) {
  const Workbook book(file, name);
  const project::FileSettings& settings = reading.table.file;
  const Workbook::Sheet sheet =
      settings.sheet ? book.sheet_named(settings.sheet->value) : default_sheet(book, name, reading);
  reading.memory[sheet_key] = sheet.name;
  Table table(name, reading, sink);
  read_rows(book, sheet.member, settings, std::bind_front(&Table::add, &table));
  table.finish();
}

}  // namespace granary::sources::xlsx
