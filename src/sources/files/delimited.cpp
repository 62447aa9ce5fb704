#include <algorithm>

#include "sources/files/header.hpp"
#include "sources/files/readers.hpp"

namespace granary::sources {
namespace {

// Splits RFC 4180 text into records. A quote is special only at the start of a field.
class Records {
 public:
  Records(TextStream& text, std::string delimiter) : text_(text), delimiter_(std::move(delimiter)) {}

  // Skips records whose fields are all empty. False at the end of the file.
  bool next() {
    while (text_.peek() != TextStream::end) {
      read_record();
      if (!std::ranges::all_of(fields(), is_blank)) return true;
    }
    return false;
  }

  // A header written "a, b, c" shows that the spaces go with the delimiter.
  void learn_spacing() {
    const auto is_spaced = [](const Value& name) { return name.text.starts_with(' '); };
    drops_spaces_ = count_ > 1 && std::ranges::all_of(fields().subspan(1), is_spaced);
  }

  std::span<const Value> fields() const { return {fields_.data(), count_}; }
  int64_t line() const { return line_; }
  bool has_stray_quote() const { return stray_quote_; }
  int64_t whole_lines() const { return whole_lines_; }

 private:
  void read_record() {
    line_ = text_.line();
    count_ = 0;
    stray_quote_ = false;
    size_t length = 0;
    for (bool more = true; more;) {
      if (count_ == fields_.size()) fields_.emplace_back();
      Value& field = fields_[count_++];
      more = read_field(field.text);
      field.kind = field.text.empty() ? Value::Kind::Null : Value::Kind::Spelled;
      length += field.text.size() + sizeof(Value);
      if (length > longest_row) throw text_.error(line_, fmt("this row is longer than {} MB", longest_row >> 20U));
    }
    if (text_.take_line_end()) whole_lines_ = text_.line() - 1;
  }

  // Returns whether a delimiter follows.
  bool read_field(std::string& field) {
    field.clear();
    while (text_.peek() == ' ' && delimiter_[0] != ' ') field += static_cast<char>(text_.take());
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
      if (c == TextStream::end || field.size() > longest_row / 2) throw unclosed(opened);
      if (c == '"' && text_.peek() != '"') return;
      if (c == '"') text_.take();
      field += static_cast<char>(c);
    }
  }

  bool read_to_delimiter(std::string& field) {
    while (true) {
      text_.take_until(delimiter_[0], field);
      size_t matched = 0;
      for (; matched < delimiter_.size() && text_.peek() == static_cast<unsigned char>(delimiter_[matched]);
           ++matched) {
        text_.take();
      }
      if (matched == 0 || matched == delimiter_.size()) return matched != 0;
      field.append(delimiter_, 0, matched);
    }
  }

  Error unclosed(int64_t line) const {
    return text_.error(line, "a quote is opened here and not closed",
                       "close it, and double any quote inside the field");
  }

  TextStream& text_;
  std::string delimiter_;
  std::vector<Value> fields_;
  size_t count_ = 0;
  int64_t line_ = 0;
  int64_t whole_lines_ = 0;
  bool stray_quote_ = false;
  bool drops_spaces_ = false;
};

// Refuses a header that was plainly not split as its author meant.
void check_header(const TextStream& text, const Records& header, const project::FileSettings& settings) {
  const std::span<const Value> names = header.fields();
  if (std::ranges::any_of(names, [](const Value& name) { return name.text.contains('\0'); })) {
    throw text.error(header.line(), "the header has zero bytes", "if the file is UTF-16, set `encoding: utf-16le`");
  }
  if (names.size() > 2 && std::ranges::count_if(names, is_blank) + 1 == std::ssize(names)) {
    throw title_error(text.name(), header.line());
  }
  const size_t other = names[0].text.find_first_of(",;|\t");
  if (names.size() == 1 && other != std::string::npos && !settings.delimiter) {
    const char found = names[0].text[other];
    throw text.error(header.line(), "the header is one field, which seems to have another delimiter in it",
                     fmt("set the table's `delimiter: \"{}\"`, or `skip` if this line is a title",
                         found == '\t' ? "\\t" : std::string(1, found)));
  }
}

}  // namespace

int64_t read_delimited(TextStream& text, const project::SourceTable& table, const std::string& delimiter, Sink& sink) {
  Records records(text, delimiter);
  if (table.file.header) {
    if (!records.next()) return 0;
    check_header(text, records, table.file);
    records.learn_spacing();
  }
  const int64_t header_line = records.line();
  const std::vector<SourceColumn> columns =
      table.file.header ? header_columns(records.fields()) : declared_columns(table);
  for (const SourceColumn& column : columns) sink.add_column(column);
  int64_t whole = 0;
  int64_t ragged = 0;
  while (!sink.satisfied() && records.next()) {
    const size_t found = records.fields().size();
    if (found != columns.size()) {
      ++ragged;
      sink.add_malformed(records.line(),
                         fmt("the row has {}, not {}", counted(std::ssize(records.fields()), "field"), columns.size()),
                         records.fields(), {});
    } else if (records.has_stray_quote()) {
      sink.add_malformed(records.line(), "a field has text after its closing quote", records.fields(), {});
    } else {
      ++whole;
      sink.add_row(records.line(), records.fields());
    }
  }
  if (table.file.header && columns.size() == 1 && ragged > 1 && ragged > whole)
    throw title_error(text.name(), header_line);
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
