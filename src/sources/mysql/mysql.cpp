#include "sources/mysql/mysql.hpp"

#include <algorithm>

#include "sources/database_rows.hpp"
#include "sources/memory.hpp"
#include "sources/mysql/late_commits.hpp"
#include "sources/mysql/origin.hpp"
#include "sources/narrowing.hpp"

namespace granary::sources {
namespace {

using mysql::Column;
using mysql::Connection;
using mysql::quote_name;

Names field_of(const std::vector<Names>& rows, size_t index) {
  Names values;
  for (const Names& row : rows) values.push_back(row.at(index));
  return values;
}

class Mysql final : public Connector {
 public:
  Mysql(std::filesystem::path folder, const project::Source& source) : folder_(std::move(folder)), source_(source) {}

  Offer look(const Request& request) override {
    request_ = &request;
    const std::string name = name_at_source(request.table);
    part_ = {.name = fmt("{}/{}", connection().database(), name)};
    connection().release_locks();  // of a table that failed
    from_ = from_of(request.table);
    columns_ = request.table.query ? mysql::columns_of(connection().describe("SELECT * FROM " + from_, part_.name))
                                   : columns_of(from_);
    note_character_sets();
    key_ = request.table.query ? Names() : key_of(from_);
    Offer offer{.has_news = true, .key = key_};
    behind_ = {};
    if (request.table.extract != project::Extract::Watermark) return offer;
    offer.key_ignores_case = key_ignores_case();
    const mysql::Origin origin(connection(), request.table, tables(), part_.name);
    is_table_ = origin.is_table();
    const bool is_altered = has_changed(request.memory, "origin", origin.definition(columns_));
    const bool may_be_altered = watch_->suspects(origin, request.memory);
    behind_.all = is_altered || (may_be_altered && request.bound && is_worth_reading_whole());
    if (const auto late = mysql::LateCommits::condition(request.memory, columns_)) behind_.conditions = {*late};
    offer.ignores_bound = behind_.all;
    if (is_altered && request.bound) offer.warning = read_whole_warning;
    return offer;
  }

  void read(Sink& sink) override {
    Names wanted;
    std::vector<SourceColumn> columns;
    for (const Column& column : columns_) {
      wanted.push_back(is_wanted(*request_, column.source.name) ? column.expression() : "NULL");
      columns.push_back(column.source);
    }
    const std::string range = from_ + narrowing(*request_, column_names(), dialect(), behind_);
    // Times with no mark are taken to be in the source's zone, and are quicker to convert.
    const bool mark_utc = source_.timezone.value != "UTC";
    DatabaseRows rows(sink, part_, columns);
    int64_t count = 0;
    connection().stream(fmt("SELECT {} FROM {}", join(wanted), range), part_.name, [&](Connection::Row row) {
      if (sink.satisfied()) return false;
      rows.add([&](size_t at, Value& value) { return columns_[at].spell(row[at], mark_utc, value); });
      ++count;
      return true;
    });
    rows.finish();
    if (sink.satisfied()) connection_.reset();
    if (is_preview()) return;
    watch_->require_as_in_snapshot(connection(), request_->table, part_.name);
    connection().release_locks();
    if (request_->table.extract != project::Extract::Watermark) return;
    const mysql::LateCommits late(*request_, columns_, key_, is_table_);
    late.remember(connection(), uncommitted(), range, count, part_.name);
  }

  void confirm() override {}  // a snapshot doesn't change

  std::vector<CatalogTable> catalog() override {
    part_ = {.name = connection().database()};
    std::vector<CatalogTable> tables;
    for (const Names& listed : query("SHOW FULL TABLES")) {
      if (listed.at(1) != "BASE TABLE" && listed[1] != "SYSTEM VERSIONED") continue;
      const std::string table = quote_name(listed[0]);
      tables.push_back({.name = listed[0], .key = key_of(table), .references = references_of(listed[0])});
    }
    return tables;
  }

 private:
  // It is tried once, so that a server that is down costs one wait and not one for each table.
  Connection& connection() {
    if (refusal_) std::rethrow_exception(refusal_);
    if (connection_) return *connection_;
    try {
      connection_.emplace(mysql::Address::of(source_, folder_), source_);
      watch_.emplace(*connection_);
      for (const project::SourceTable& table : source_.tables) {
        const bool is_read =
            table.extract != project::Extract::None && (table.query || find_table(name_at_source(table)));
        if (is_read && !is_preview()) watch_->add(*connection_, table, from_of(table));
      }
      connection_->take_snapshot();
    } catch (const Error&) {
      refusal_ = std::current_exception();
      throw;
    }
    return *connection_;
  }

  std::vector<Names> query(const std::string& statement) { return connection().query(statement, part_.name); }

  Names column_names() const {
    Names names;
    for (const Column& column : columns_) names.push_back(column.source.name);
    return names;
  }

  Dialect dialect() const {
    return {quote_name, [this](size_t at, const Comparison& by) { return columns_[at].condition(by); }};
  }

  // On a mere suspicion: if that costs little, or if even the rows at its watermark are gone.
  bool is_worth_reading_whole() {
    constexpr int64_t largest_small_table = 100'000;
    const std::string at_mark = condition_for(*request_->bound, column_names(), dialect());
    return query(fmt("SELECT 1 FROM {} LIMIT 1 OFFSET {}", from_, largest_small_table)).empty() ||
           query(fmt("SELECT 1 FROM {} WHERE {} LIMIT 1", from_, at_mark)).empty();
  }

  bool is_preview() const { return request_ != nullptr && request_->most_rows; }

  Connection& uncommitted() {
    if (!uncommitted_) uncommitted_.emplace(mysql::Address::of(source_, folder_), source_).see_uncommitted_rows();
    return *uncommitted_;
  }

  const Names& tables() {
    if (tables_.empty()) tables_ = field_of(connection().query("SHOW TABLES", connection().database()), 0);
    return tables_;
  }

  std::optional<mysql::TableName> find_table(const std::string& name) {
    return mysql::find_table(name, connection().database(), tables());
  }

  // Fit to follow FROM.
  std::string from_of(const project::SourceTable& table) {
    if (table.query) return fmt("({}) AS q", subquery_of(table));
    const std::string name = name_at_source(table);
    if (const auto found = find_table(name)) return quote_name(found->database) + "." + quote_name(found->name);
    throw failed(fmt("{} has no table '{}' that this user may read", connection().database(), name),
                 "grant SELECT on it, or give its name there as `from`: " + suggestion(name, tables_));
  }

  // A result tells only the character set that it was converted to.
  void note_character_sets() {
    std::vector<Column*> texts;
    Names asked;
    for (Column& column : columns_) {
      if (column.form != Column::Form::Text || !is_wanted(*request_, column.source.name)) continue;
      texts.push_back(&column);
      asked.push_back(fmt("CHARSET(MAX({}))", quote_name(column.source.name)));
    }
    if (texts.empty()) return;
    const Names sets = query(fmt("SELECT {} FROM {} WHERE FALSE", join(asked), from_)).at(0);
    for (size_t i = 0; i < texts.size(); ++i) {
      texts[i]->may_be_unmapped = !sets[i].starts_with("utf") && !contains({"ucs2", "latin1", "binary"}, sets[i]);
    }
  }

  // By name, because * leaves out invisible columns, and the primary key may be one.
  std::vector<Column> columns_of(const std::string& table) {
    Names names = field_of(query("SHOW COLUMNS FROM " + table), 0);
    std::ranges::transform(names, names.begin(), quote_name);
    return mysql::columns_of(connection().describe(fmt("SELECT {} FROM {}", join(names), table), part_.name));
  }

  Names key_of(const std::string& table) {
    constexpr size_t column_name = 4;
    return field_of(query(fmt("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", table)), column_name);
  }

  // Whether it has text, and all of that is compared so.
  bool key_ignores_case() {
    Names asked;
    for (const Column& column : columns_) {
      if (column.form != Column::Form::Text || !contains(key_, column.source.name)) continue;
      asked.push_back(fmt("RIGHT(COLLATION(MAX({})), 3) = '_ci'", quote_name(column.source.name)));
    }
    return !asked.empty() && query(fmt("SELECT {} FROM {} WHERE FALSE", join(asked, " AND "), from_)).at(0)[0] == "1";
  }

  std::vector<ForeignKey> references_of(const std::string& table) {
    std::vector<ForeignKey> references;
    for (const Names& row :
         query("SELECT ordinal_position, column_name, referenced_table_name, referenced_column_name "
               "FROM information_schema.key_column_usage "
               "WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE() AND table_name = " +
               mysql::quote_text(table) + " ORDER BY constraint_name, ordinal_position")) {
      if (row.at(0) == "1" || references.empty()) references.push_back({.table = row.at(2)});
      references.back().columns.push_back(row.at(1));
      references.back().target.push_back(row.at(3));
    }
    return references;
  }

  std::filesystem::path folder_;
  const project::Source& source_;
  std::optional<Connection> connection_;
  std::optional<Connection> uncommitted_;
  std::optional<mysql::Watch> watch_;
  std::exception_ptr refusal_;
  Names tables_;
  const Request* request_ = nullptr;
  Part part_;
  std::string from_;
  std::vector<Column> columns_;
  Names key_;
  bool is_table_ = false;
  Behind behind_;
};

}  // namespace

std::unique_ptr<Connector> connect_mysql(const std::filesystem::path& folder, const project::Source& source) {
  return std::make_unique<Mysql>(folder, source);
}

}  // namespace granary::sources
