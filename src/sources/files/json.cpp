#include "sources/files/json.hpp"

#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "sources/files/readers.hpp"

namespace granary::sources {
namespace {

using Json = nlohmann::json;
using Kind = Value::Kind;

constexpr size_t deepest_nesting = 64;
constexpr size_t most_values = 2'000'000;  // in a row. Each takes far more memory than its text.
constexpr std::string_view name_the_records =
    "if it holds the list of rows, set the table's `records` to the path there";

// Lets the parser pull characters from a stream.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  TextStream* text = nullptr;  // null at the end

  bool done() const { return text == nullptr || text->peek() == TextStream::end; }
  char operator*() const { return static_cast<char>(text->peek()); }
  Cursor& operator++() {
    text->take();
    return *this;
  }
  bool operator==(const Cursor& other) const { return done() == other.done(); }
};

void write_json(const Value& value, std::string& out) {
  // The engine reads JSON numbers as doubles, so one with more digits than they hold is passed as a string.
  constexpr size_t double_digits = 15;
  if (value.kind == Kind::Null) {
    out += "null";
  } else if (value.kind == Kind::Spelled && value.text.size() <= double_digits) {
    out += value.text;
  } else if (value.kind == Kind::Spelled || value.kind == Kind::Quoted) {
    out += Json(value.text).dump();
  } else {
    const bool is_object = value.kind == Kind::Object;
    out += is_object ? '{' : '[';
    for (const Value& item : value.items) {
      if (&item != value.items.data()) out += ',';
      if (is_object) out += Json(item.name).dump() + ':';
      write_json(item, out);
    }
    out += is_object ? '}' : ']';
  }
}

// Finds the records of one document as it is parsed, keeping numbers as they were written.
class RecordFinder final : public nlohmann::json_sax<Json> {
 public:
  // Returns whether more are wanted.
  using OnRecord = std::function<bool(int64_t line, Value& record)>;

  RecordFinder(TextStream& text, const Names& path, OnRecord on_record, std::string_view noted_path = {})
      : text_(text), path_(path), on_record_(std::move(on_record)), noted_path_(noted_path) {}

  // The value at `noted_path`, without its members.
  const Value& noted() const { return noted_; }

  // Null may stand for an empty list.
  void allow_null() { allows_null_ = true; }

  // The records are all kept, so they count as one row.
  void count_together() { counts_together_ = true; }

  bool found_object() const { return found_object_; }

  // Why the document was no good, if it wasn't.
  std::string problem() const {
    if (!problem_.empty() || found_) return problem_;
    if (path_.empty()) return "the row is not a JSON object";
    return fmt("there is no list of rows at `records: {}`", join(path_, "."));
  }

  bool null() override { return scalar(Kind::Null, {}); }
  bool boolean(bool value) override { return scalar(Kind::Spelled, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return scalar(Kind::Spelled, std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return scalar(Kind::Spelled, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return scalar(Kind::Spelled, text); }
  bool string(std::string& value) override { return scalar(Kind::Quoted, std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Kind::Object); }
  bool start_array(size_t /*size*/) override { return open(Kind::List); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    name_ = std::move(name);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    // The library's own position is not the file's, and what it last read may be an excluded value.
    std::string_view message = error.what();
    message = message.substr(0, std::min(message.find("; last read"), message.find(" parsing '")));
    const size_t cause = message.find(" - ");
    problem_ = fmt("this is not valid JSON: {}",
                   message.substr(cause == std::string_view::npos ? message.find("] ") + 2 : cause + 3));
    return false;
  }

 private:
  bool scalar(Kind kind, std::string text) {
    if (!open(kind)) return false;
    open_.back().text = std::move(text);
    return close();
  }

  bool open(Kind kind) {
    open_.push_back({.kind = kind, .name = std::exchange(name_, {})});
    if (open_.size() > deepest_nesting) problem_ = fmt("JSON may be nested {} levels deep at most", deepest_nesting);
    if (open_.size() > record_depth_ && record_depth_ != 0) {
      ++values_;
    } else {
      text_.start_row(name_the_records);
      values_ = counts_together_ ? values_ + 1 : 0;
    }
    if (values_ > most_values) problem_ = fmt("this row has more than {} values; {}", most_values, name_the_records);
    if (at_path() && kind == Kind::Null && allows_null_) found_ = true;
    if (at_path() && (kind == Kind::List || kind == Kind::Object)) {
      found_ = true;
      found_object_ = kind == Kind::Object;
      record_depth_ = open_.size() + (kind == Kind::List ? 1 : 0);
    }
    if (open_.size() == record_depth_) record_line_ = text_.line();
    return problem_.empty();
  }

  bool close() {
    const size_t depth = open_.size();
    const bool is_record = depth == record_depth_;
    const bool within_record = record_depth_ != 0 && depth > record_depth_;
    if (at_path()) record_depth_ = 0;
    if (at_noted_path()) noted_ = {open_.back().kind, open_.back().text};
    Value value = std::move(open_.back());
    open_.pop_back();
    if (within_record) open_.back().items.push_back(std::move(value));
    return !is_record || on_record_(record_line_, value);  // NOLINT(bugprone-use-after-move): not within itself
  }

  bool at_path() const {
    return open_.size() == path_.size() + 1 && std::ranges::equal(open_ | std::views::drop(1), path_, {}, &Value::name);
  }

  // A name may have dots of its own, as "@odata.nextLink" has.
  bool at_noted_path() const {
    std::string_view rest = noted_path_;
    for (const Value& level : open_ | std::views::drop(1)) {
      if (!rest.starts_with(level.name)) return false;
      rest.remove_prefix(level.name.size());
      if (!rest.starts_with('.')) return rest.empty() && &level == &open_.back() && !noted_path_.empty();
      rest.remove_prefix(1);
    }
    return false;
  }

  TextStream& text_;
  const Names& path_;
  OnRecord on_record_;
  std::string_view noted_path_;
  Value noted_;
  std::vector<Value> open_;
  std::string name_;
  size_t record_depth_ = 0;  // 0 outside the list of rows
  int64_t record_line_ = 0;
  size_t values_ = 0;
  bool counts_together_ = false;
  bool allows_null_ = false;
  bool found_ = false;
  bool found_object_ = false;
  std::string problem_;
};

Names records_path(const project::FileSettings& settings) {
  Names path;
  if (!settings.records) return path;
  for (const auto name : std::views::split(settings.records->value, '.')) path.emplace_back(name.begin(), name.end());
  return path;
}

void parse_document(TextStream& text, RecordFinder& finder) {
  const bool is_document = text.peek() == '{' || text.peek() == '[';
  if (!is_document) throw text.error(text.line(), "this is not valid JSON: a list or an object should start here");
  Json::sax_parse(Cursor{&text}, Cursor{}, &finder, Json::input_format_t::json, false);
  if (!finder.problem().empty()) throw text.error(text.line(), finder.problem());
}

size_t hash_with(size_t hash, const Value& value) {
  constexpr size_t prime = 0x100000001B3;
  for (const std::string* text : {&value.name, &value.text}) hash = (hash ^ std::hash<std::string>{}(*text)) * prime;
  for (const Value& item : value.items) hash = hash_with(hash, item);
  return hash;
}

}  // namespace

// Lays records out as rows, adding a column for each new member.
class RowMaker {
 public:
  RowMaker(Sink& sink, std::optional<char> decimal) : sink_(sink), decimal_(decimal) {}

  void add(int64_t line, Value& record) {
    if (record.kind != Kind::Object) {
      std::string text;
      write_json(record, text);
      reject(line, "the row is not a JSON object", text);
      return;
    }
    if (record.items.empty()) return;
    given_.assign(row_.size(), false);
    for (Value& member : record.items) {
      const size_t column = column_of(member.name);
      if (member.kind == Kind::List || member.kind == Kind::Object) write_json(member, member.text);
      // JSON's own numbers have a point whatever `decimal` says, and it must not be taken to group thousands.
      if (decimal_ && member.kind == Kind::Spelled) std::ranges::replace(member.text, '.', *decimal_);
      row_[column] = std::move(member);
      given_[column] = true;
    }
    for (size_t column = 0; column < row_.size(); ++column) {
      if (given_[column]) continue;
      row_[column].kind = Kind::Null;
      sink_.omitted(column);
    }
    sink_.add_row(next_line(line), row_);
  }

  void reject(int64_t line, const std::string& reason, std::string_view text) {
    sink_.add_malformed(next_line(line), reason, {}, text);
  }

 private:
  size_t column_of(const std::string& name) {
    const auto [entry, is_new] = columns_.try_emplace(name, row_.size());
    if (is_new) {
      sink_.add_column({unpadded(name).empty() ? fmt("column_{}", row_.size() + 1) : std::string(unpadded(name))});
      if (last_line_ > 0) sink_.omitted(row_.size());
      row_.emplace_back();
      given_.push_back(false);
    }
    return entry->second;
  }

  // Records that share a line are numbered on from it.
  int64_t next_line(int64_t line) { return last_line_ = std::max(line, last_line_ + 1); }

  Sink& sink_;
  std::optional<char> decimal_;
  std::unordered_map<std::string, size_t> columns_;
  std::vector<Value> row_;
  std::vector<bool> given_;
  int64_t last_line_ = 0;
};

int64_t read_json(TextStream& text, const project::FileSettings& settings, Sink& sink) {
  const Names path = records_path(settings);
  RowMaker rows(sink, settings.decimal);
  while (!sink.satisfied() && text.skip_space()) {
    RecordFinder finder(text, path, [&](int64_t line, Value& record) {
      rows.add(line, record);
      return !sink.satisfied();
    });
    parse_document(text, finder);
  }
  return 0;
}

int64_t read_json_lines(TextStream& text, const project::FileSettings& settings, Sink& sink) {
  const Names path = records_path(settings);
  RowMaker rows(sink, settings.decimal);
  std::string line;
  std::vector<Value> records;
  bool one_a_line = true;
  for (int64_t number = text.line(); !sink.satisfied() && text.take_line(line); number = text.line()) {
    if (trim(line).empty()) continue;
    records.clear();
    RecordFinder finder(text, path, [&](int64_t /*line*/, Value& record) {
      records.push_back(std::move(record));
      return true;
    });
    finder.count_together();
    Json::sax_parse(line, &finder);
    if (!finder.problem().empty()) {
      rows.reject(number, finder.problem(), line);
      continue;
    }
    one_a_line = one_a_line && records.size() <= 1;
    for (Value& record : records) rows.add(number, record);
  }
  return one_a_line ? text.line() - 1 : 0;
}

JsonPages::JsonPages(const project::FileSettings& settings, std::string next_path, Sink& sink)
    : records_path_(records_path(settings)),
      next_path_(std::move(next_path)),
      sink_(sink),
      rows_(std::make_unique<RowMaker>(sink, settings.decimal)) {}

JsonPages::~JsonPages() = default;

JsonPage JsonPages::read(TextStream& text) {
  JsonPage page;
  const auto on_record = [&](int64_t /*line*/, Value& record) {
    ++page.rows;
    page.hash = hash_with(page.hash, record);
    rows_->add(0, record);
    return !sink_.satisfied();
  };
  text.skip_space();
  do {
    RecordFinder finder(text, records_path_, on_record, next_path_);
    if (std::exchange(has_begun_, true)) finder.allow_null();  // as some servers end their pages
    parse_document(text, finder);
    page.is_one_object = finder.found_object() && page.rows == 1;
    const Value& next = finder.noted();
    if (next.kind == Kind::List || next.kind == Kind::Object || (next.kind == Kind::Spelled && next.text == "true")) {
      throw text.error(text.line(), fmt("`{}` holds no link or cursor", next_path_), "mend the path in `paginate`");
    }
    page.next = next.kind == Kind::Spelled && next.text == "false" ? "" : next.text;
  } while (!sink_.satisfied() && text.skip_space());
  return page;
}

}  // namespace granary::sources
