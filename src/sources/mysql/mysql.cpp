#include "sources/mysql/mysql.hpp"

#include <algorithm>

#include "sources/database_rows.hpp"
#include "sources/mysql/connection.hpp"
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
    if (request.table.query) {
      from_ = fmt("({}) AS q", subquery_of(request.table));
      columns_ = connection().describe("SELECT * FROM " + from_, part_.name);
      return {.has_news = true};
    }
    from_ = find_table(name);
    columns_ = columns_of(from_);
    return {.has_news = true, .key = key_of(from_)};
  }

  void read(Sink& sink) override {
    Names names;
    Names wanted;
    std::vector<SourceColumn> columns;
    for (const Column& column : columns_) {
      names.push_back(column.source.name);
      wanted.push_back(is_wanted(*request_, column.source.name) ? column.expression() : "NULL");
      columns.push_back(column.source);
    }
    const Dialect dialect{quote_name, [&](size_t at, const Comparison& by) { return columns_[at].condition(by); }};
    const std::string select = fmt("SELECT {} FROM {}{}", join(wanted), from_, narrowing(*request_, names, dialect));
    // Times with no mark are taken to be in the source's zone, and are quicker to convert.
    const bool mark_utc = source_.timezone.value != "UTC";
    DatabaseRows rows(sink, part_, columns);
    connection().stream(select, part_.name, [&](Connection::Row row) {
      if (sink.satisfied()) return false;
      rows.add([&](size_t at, Value& value) { return columns_[at].spell(row[at], mark_utc, value); });
      return true;
    });
    rows.finish();
    if (sink.satisfied()) connection_.reset();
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
    try {
      if (!connection_) connection_.emplace(mysql::Address::of(source_, folder_), source_);
    } catch (const Error&) {
      refusal_ = std::current_exception();
      throw;
    }
    return *connection_;
  }

  std::vector<Names> query(const std::string& statement) { return connection().query(statement, part_.name); }

  // Quoted. A name with a dot that is no table here is one in another database.
  std::string find_table(const std::string& name) {
    if (tables_.empty()) tables_ = field_of(query("SHOW TABLES"), 0);
    if (const auto found = contains(tables_, name) ? name : find_name(tables_, name)) return quote_name(*found);
    const size_t dot = name.find('.');
    if (dot != std::string::npos) return quote_name(name.substr(0, dot)) + "." + quote_name(name.substr(dot + 1));
    throw failed(fmt("{} has no table '{}' that this user may read", connection().database(), name),
                 "grant SELECT on it, or give its name there as `from`: " + suggestion(name, tables_));
  }

  // By name, because * leaves out invisible columns, and the primary key may be one.
  std::vector<Column> columns_of(const std::string& table) {
    Names names = field_of(query("SHOW COLUMNS FROM " + table), 0);
    std::ranges::transform(names, names.begin(), quote_name);
    return connection().describe(fmt("SELECT {} FROM {}", join(names), table), part_.name);
  }

  Names key_of(const std::string& table) {
    constexpr size_t column_name = 4;
    return field_of(query(fmt("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", table)), column_name);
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
  std::exception_ptr refusal_;
  Names tables_;
  const Request* request_ = nullptr;
  Part part_;
  std::string from_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<Connector> connect_mysql(const std::filesystem::path& folder, const project::Source& source) {
  return std::make_unique<Mysql>(folder, source);
}

}  // namespace granary::sources
