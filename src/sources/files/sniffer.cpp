#include "sources/files/sniffer.hpp"

#include <algorithm>

namespace granary::sources {
namespace {

constexpr std::string_view delimiters = ",;\t|";
const std::string delimiter_key = "delimiter";

std::string spelled(char delimiter) {
  return delimiter == '\t' ? R"("\t")" : fmt(R"("{}")", delimiter);
}

// A file that is meant for Excel may name its delimiter in a first line of "sep=;".
std::optional<char> take_stated_delimiter(TextStream& text) {
  constexpr std::string_view key = "sep=";
  const std::string_view ahead = text.ahead();
  if (!ahead.starts_with(key) || ahead.find_first_of("\r\n") != key.size() + 1) return std::nullopt;
  std::string line;
  text.take_line(line);
  return line.back();
}

std::vector<Row> first_rows(TextStream& text, const Dialect& dialect) {
  TextStream head = text.head(sampled_bytes);
  Records records(head, dialect);
  std::vector<Row> rows;
  try {
    while (rows.size() < sampled_rows && records.next()) {
      rows.push_back({records.line(), {records.fields().begin(), records.fields().end()}, records.follows_gap()});
    }
  } catch (const Error&) {
    return rows;  // the quote may close past the head; if not, reading the file will say so
  }
  return rows;
}

size_t count_fitting(const Sample& sample) {
  const auto fits = [&](const Row& row) {
    const std::span<const Value> fields = row.fields;
    const bool ends_in_delimiter = fields.size() == sample.width + 1 && is_blank(fields.back()) && sample.width > 1;
    return fields.size() == sample.width || ends_in_delimiter;
  };
  return static_cast<size_t>(std::ranges::count_if(sample.beneath(), fits));
}

// How many delimiters a row has, if one that doesn't fit counts as having none.
double dividing(const Sample& sample) {
  const size_t header = sample.above > 0 ? 1 : 0;
  const size_t rows = std::max<size_t>(sample.beneath().size() + header, 1);
  return static_cast<double>((count_fitting(sample) + header) * (sample.width - 1)) / static_cast<double>(rows);
}

// The greater, the likelier its delimiter. A wrong one can make a title of the header, and of the values' commas a
// table.
auto rank(const Sample& sample) {
  const bool is_sure = sample.width > 1 && !sample.heading.is_doubtful;
  const bool is_even = is_sure && sample.heading.row == 0 && count_fitting(sample) == sample.beneath().size();
  return std::tuple(sample.heading.known, is_even, is_sure, dividing(sample));
}

class Sniffer {
 public:
  Sniffer(TextStream& text, const Reading& reading) : text_(text), reading_(reading), finder_(reading) {}

  Sample with(char delimiter) const {
    const project::FileSettings& file = reading_.table.file;
    Dialect dialect{.delimiter = delimiter};
    if (file.quote) dialect.quote = file.quote->empty() ? std::nullopt : std::optional(file.quote->front());
    if (file.escape != dialect.quote) dialect.escape = file.escape;
    dialect.is_plain = is_rare_in_text(delimiter) && dialect.quote;
    if (dialect.is_plain) {
      Sample plain = divide(dialect);
      const auto misfit =
          std::ranges::find_if(plain.beneath(), [&](const Row& row) { return row.fields.size() != plain.width; });
      // Whether the last is whole, only the rest of the file tells.
      if (plain.beneath().end() - misfit <= 1) return plain;
      dialect.is_plain = false;
    }
    return divide(dialect);
  }

  Sample with_best(char expected, bool is_remembered) const {
    Sample best = with(expected);
    if (best.width > 1 && best.heading.is_known()) return best;

    std::optional<char> tied;
    for (const char delimiter : delimiters) {
      if (delimiter == expected || !text_.ahead().contains(delimiter)) continue;
      Sample other = with(delimiter);
      if (!is_convincing(other)) continue;
      // Names and values have commas far more often than tabs.
      if (rank(other) > rank(best) || (rank(other) == rank(best) && delimiter == '\t' && !is_remembered)) {
        best = std::move(other);
        tied.reset();
      } else if (rank(other) == rank(best) && best.dialect.delimiter != '\t') {
        tied = delimiter;
      }
    }
    if (tied && (!is_remembered || best.dialect.delimiter != expected)) {
      throw text_.error(
          best.rows.at(best.heading.row).line,
          fmt("the fields may be divided by {} or by {}", spelled(best.dialect.delimiter), spelled(*tied)),
          fmt("set the table's `delimiter: {}`, or the other", spelled(*tied)));
    }
    return best;
  }

  void settle(const Sample& sample, bool is_set) const {
    if (sample.above == 0) return;
    const Row& header = sample.rows[sample.heading.row];
    if (std::ranges::any_of(sample.rows[0].fields, [](const Value& name) { return name.text.contains('\0'); })) {
      throw text_.error(sample.rows[0].line, "the header has zero bytes",
                        "if the file is UTF-16, set `encoding: utf-16le`");
    }
    finder_.settle(text_.name(), sample.rows, sample.heading);
    if (sample.width == 1) check_undivided(header, sample.dialect.delimiter, is_set);
  }

 private:
  Sample divide(const Dialect& dialect) const {
    Sample sample{dialect, first_rows(text_, dialect)};
    sample.width = std::max<size_t>(reading_.table.columns.size(), 1);
    if (!reading_.table.file.header || sample.rows.empty()) return sample;
    sample.heading = finder_.find(sample.rows);
    sample.above = sample.heading.row + 1;
    sample.width = sample.rows[sample.heading.row].fields.size();
    return sample;
  }

  // Of a delimiter that was not expected. The values of a lone column often have such signs in them.
  bool is_convincing(const Sample& sample) const {
    if (sample.width == 1 || sample.rows.empty()) return false;
    if (sample.heading.is_known()) return true;
    const size_t rows = sample.beneath().size();
    const size_t fitting = count_fitting(sample);
    // One word over lists, as in a column of tags.
    const bool heads_lists = sample.dialect.delimiter != '\t' && sample.above == 2 &&
                             sample.rows[0].fields.size() == 1 &&
                             (sample.dialect.delimiter == '|' || !trim(sample.rows[0].fields[0].text).contains(' '));
    if (sample.heading.is_doubtful)
      return !heads_lists && reading_.is_first && sample.width > 2 && rows > 0 && fitting == rows;
    if (rows == 0 && sample.above > 1) return reading_.is_first && sample.rows.back().follows_gap;
    return sample.above == 1 ? fitting * 2 >= rows : fitting * 2 > rows;
  }

  // A header of one name is no such thing if another delimiter divides it.
  void check_undivided(const Row& header, char delimiter, bool is_set) const {
    for (const char other : delimiters) {
      if (other == delimiter || std::ranges::count(trim(header.fields[0].text), other) < (is_set ? 2 : 1)) continue;
      throw text_.error(header.line,
                        fmt("the header seems to be divided by {}, not by {}", spelled(other), spelled(delimiter)),
                        fmt("set the table's `delimiter: {}`, or `skip` if this line is a title{}", spelled(other),
                            is_set ? "" : fmt("; if it is right as it is, set `delimiter: {}`", spelled(delimiter))));
    }
  }

  TextStream& text_;
  const Reading& reading_;
  HeaderFinder finder_;
};

}  // namespace

Sample sniff(TextStream& text, const Reading& reading, char usual_delimiter) {
  std::optional<char> given = take_stated_delimiter(text);
  if (!given && reading.table.file.delimiter) given = reading.table.file.delimiter->front();
  const auto last = reading.memory.find(delimiter_key);
  const bool is_remembered = last != reading.memory.end() && usual_delimiter != '\t';
  const Sniffer sniffer(text, reading);
  Sample sample = given ? sniffer.with(*given)
                        : sniffer.with_best(is_remembered ? last->second.front() : usual_delimiter, is_remembered);
  sniffer.settle(sample, given.has_value());
  if (usual_delimiter != '\t' && sample.width > 1 && count_fitting(sample) > 0) {
    reading.memory[delimiter_key] = {sample.dialect.delimiter};
  }
  return sample;
}

}  // namespace granary::sources
