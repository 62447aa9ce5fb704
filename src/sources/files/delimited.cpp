#include <algorithm>

#include "sources/files/header.hpp"
#include "sources/files/readers.hpp"

namespace granary::sources {
namespace {

// Splits RFC 4180 text into records. A quote is special only at the start of a field.
class Records {
 public:
  Records(TextStream& text, char delimiter) : text_(text), delimiter_(delimiter) {}

  // Skips records whose fields are all empty. False at the end of the file.
  bool next() {
    while (text_.peek() != TextStream::end) {
      read_record();
      if (!std::ranges::all_of(fields(), is_blank)) return true;
    }
    return false;
  }

  // A header written "a, b, c" shows that the spaces go with the delimiter. They are dropped from it too.
  void learn_spacing() {
    const auto is_spaced = [](const Value& name) { return name.text.starts_with(' '); };
    drops_spaces_ = count_ > 1 && std::ranges::all_of(fields().subspan(1), is_spaced);
    if (!drops_spaces_) return;
    for (Value& name : fields_) name.text.erase(0, name.text.find_first_not_of(' '));
  }

  // Those that no table has room for are joined in the last.
  std::span<const Value> fields() const { return {fields_.data(), std::min(count_, most_fields)}; }
  size_t count() const { return count_; }
  int64_t line() const { return line_; }
  bool has_stray_quote() const { return stray_quote_; }
  int64_t whole_lines() const { return whole_lines_; }

 private:
  static constexpr size_t most_fields = most_columns + 1;

  void read_record() {
    text_.start_row("look there for a quote that is opened and not closed");
    text_.skip_byte_order_mark();  // of a file that was joined to another
    line_ = text_.line();
    stray_quote_ = false;
    bool more = true;
    for (count_ = 0; more && count_ < most_fields; ++count_) {
      if (count_ == fields_.size()) fields_.emplace_back();
      Value& field = fields_[count_];
      more = read_field(field.text);
      field.kind = field.text.empty() ? Value::Kind::Null : Value::Kind::Spelled;
    }
    for (std::string surplus; more; ++count_) {
      more = read_field(surplus);
      if (!surplus.empty()) fields_.back().text.append(1, delimiter_).append(surplus);
    }
    if (text_.take_line_end()) whole_lines_ = text_.line() - 1;
  }

  // Returns whether a delimiter follows.
  bool read_field(std::string& field) {
    field.clear();
    while (text_.peek() == ' ' && delimiter_ != ' ') field += static_cast<char>(text_.take());
    if (drops_spaces_) field.clear();
    if (text_.peek() != '"') return read_to_delimiter(field);
    const int64_t opened = text_.line();
    read_quoted(field);
    std::string rest;
    const bool more = read_to_delimiter(rest);
    if (trim(rest).empty()) return more;
    // A quote left open is closed by the next quoted field, and the rows in between would vanish into this one.
    if (text_.line() != opened) throw unclosed(opened);
    stray_quote_ = true;
    field += '"' + rest;
    return more;
  }

  void read_quoted(std::string& field) {
    const int64_t opened = text_.line();
    field.clear();
    text_.take();
    while (true) {
      text_.take_until('"', field);
      const int c = text_.take();
      if (c == TextStream::end) throw unclosed(opened);
      if (c == '"' && text_.peek() != '"') return;
      if (c == '"') text_.take();
      field += static_cast<char>(c);
    }
  }

  bool read_to_delimiter(std::string& field) {
    text_.take_until(delimiter_, field);
    if (text_.peek() != delimiter_) return false;
    text_.take();
    return true;
  }

  Error unclosed(int64_t line) const {
    return text_.error(line, "a quote is opened here and not closed",
                       "close it, and double any quote inside the field");
  }

  TextStream& text_;
  char delimiter_;
  std::vector<Value> fields_;
  size_t count_ = 0;
  int64_t line_ = 0;
  int64_t whole_lines_ = 0;
  bool stray_quote_ = false;
  bool drops_spaces_ = false;
};

// A file that is meant for Excel may name its delimiter in a first line of "sep=;".
std::optional<char> take_stated_delimiter(TextStream& text) {
  constexpr std::string_view key = "sep=";
  const std::string_view ahead = text.ahead();
  if (!ahead.starts_with(key) || ahead.find_first_of("\r\n") != key.size() + 1) return std::nullopt;
  std::string line;
  text.take_line(line);
  return line.back();
}

void check_encoding(const TextStream& text, const Records& header) {
  const std::span<const Value> names = header.fields();
  if (std::ranges::any_of(names, [](const Value& name) { return name.text.contains('\0'); })) {
    throw text.error(header.line(), "the header has zero bytes", "if the file is UTF-16, set `encoding: utf-16le`");
  }
  if (names[0].text.starts_with("ï»¿")) {
    throw text.error(header.line(), "the file is marked as UTF-8", "remove the table's `encoding`");
  }
}

// Refuses a header that another delimiter divides at least as well. One that was set is doubted only if it does
// nothing.
void check_delimiter(const TextStream& text, const Records& header, char delimiter, bool is_set) {
  if (is_set && header.count() > 1) return;
  const size_t enough = is_set ? 2 : std::max<size_t>(1, header.count() - 1);
  for (const char other : std::string_view(";\t,|")) {
    size_t found = 0;
    for (const Value& name : header.fields()) found += static_cast<size_t>(std::ranges::count(trim(name.text), other));
    // A comma in quotes, or among tabs, is part of a name.
    const bool is_punctuation = other == ',' && header.count() > 1;
    if (other == delimiter || is_punctuation || found < enough) continue;
    const auto spelled = [](char c) { return c == '\t' ? "\\t" : std::string(1, c); };
    throw text.error(header.line(),
                     fmt(R"(the header seems to be divided by "{}", not by "{}")", spelled(other), spelled(delimiter)),
                     fmt(R"(set the table's `delimiter: "{}"`, or `skip` if this line is a title{})", spelled(other),
                         is_set ? "" : fmt(R"(; if it is right as it is, set `delimiter: "{}"`)", spelled(delimiter))));
  }
}

void add_record(const Records& records, size_t columns, Sink& sink) {
  if (records.count() != columns) {
    const std::string found = counted(static_cast<int64_t>(records.count()), "field");
    sink.add_malformed(records.line(), fmt("the row has {}, not {}", found, columns), records.fields(), {});
  } else if (records.has_stray_quote()) {
    sink.add_malformed(records.line(), "a field has text after its closing quote", records.fields(), {});
  } else {
    sink.add_row(records.line(), records.fields());
  }
}

}  // namespace

int64_t read_delimited(TextStream& text, const project::SourceTable& table, char usual_delimiter, Sink& sink) {
  std::optional<char> chosen = take_stated_delimiter(text);
  if (!chosen && table.file.delimiter) chosen = table.file.delimiter->front();
  const char delimiter = chosen.value_or(usual_delimiter);
  Records records(text, delimiter);
  std::vector<Value> header;
  std::optional<TitleCheck> title;
  if (table.file.header) {
    if (!records.next()) return 0;
    check_encoding(text, records);
    check_delimiter(text, records, delimiter, chosen.has_value());
    records.learn_spacing();
    header.assign(records.fields().begin(), records.fields().end());
    title.emplace(text.name(), records.line(), header, table);
  }
  const std::vector<SourceColumn> columns = table.file.header ? header_columns(header) : declared_columns(table);
  for (const SourceColumn& column : columns) sink.add_column(column);
  while (!sink.satisfied() && records.next()) {
    if (repeats_header(records.fields(), header)) continue;
    if (title) title->observe(records.line(), records.fields());
    add_record(records, columns.size(), sink);
  }
  if (title) title->finish();
  return records.whole_lines();
}

int64_t read_lines(TextStream& text, Sink& sink) {
  sink.add_column({"line", "VARCHAR"});
  Value line{.kind = Value::Kind::Quoted};
  for (int64_t number = text.line(); !sink.satisfied() && text.take_line(line.text); number = text.line()) {
    if (!line.text.empty()) sink.add_row(number, {&line, 1});
  }
  return text.line() - 1;
}

}  // namespace granary::sources
