#include "engine/trino/temporaries.hpp"

#include "sql/print.hpp"

namespace granary::engine::trino {
namespace {

using sql::trino::Select;

// Up to here, finding out that a result is not small costs little.
constexpr int64_t small_table = 100'000;

class Execution {
 public:
  Execution(Link& link, Placement& placement) : link_(link), placement_(placement), site_(*link.site) {}

  int64_t operator()(const sql::CreateTable& statement) {
    const sql::TableName& table = statement.table;
    const bool is_hidden = table.catalog.empty();
    const bool is_attached = !is_hidden && table.catalog != link_.local->scratch_name("probe").catalog;
    const Reach reach = placement_.reach_of(statement.rows);
    if (is_attached || (!is_hidden && !reach.there && (reach.here || !reach.reads_tables))) {
      const int64_t count = link_.local->execute(sql::CreateTable{table, placement_.here(statement.rows)});
      if (!is_attached) site_.set_temporary(table, Temporary{.rows = count});
      return count;
    }
    const Select select = placement_.select(statement.rows);
    if (!is_hidden && reach.most_rows <= small_table && !reach.has_large_scratch) {
      const int64_t few = few_rows(select.columns);
      if (const std::optional<int64_t> count =
              fetch(link_, table, {fmt("SELECT * FROM ({}) LIMIT {}", select.text, few + 1), select.columns}, few)) {
        site_.set_temporary(table, Temporary{Side::Both, select.columns, *count});
        return *count;
      }
    }
    return store(table, select).rows;
  }

  int64_t operator()(const sql::Update& statement) {
    std::optional<Temporary> target = site_.temporary(statement.table);
    if (!target || target->side == Side::Here) return locally(statement, &sql::Update::matches);
    const sql::Rel rows = sql::scan(statement.table, sql::names_of(target->columns));
    if (target->stored.empty()) target = store(statement.table, placement_.select(rows));
    placement_.forget_landings();
    const sql::trino::Match match =
        placement_.match(target->columns, statement.matches, statement.condition, statement.assignments);
    Names settings;
    for (const sql::Field& field : statement.assignments)
      settings.push_back(sql::quote_name(sql::trino::storable_name(field.name)) + " = " +
                         match.values[settings.size()]);
    return link_.run(fmt("MERGE INTO {} target\nUSING ({}) source\nON {}\nWHEN MATCHED THEN UPDATE SET {}",
                         link_.own_table(target->stored), statement.matches ? match.source : "SELECT 1 AS one",
                         match.condition, join(settings)));
  }

  int64_t operator()(const sql::Drop& statement) {
    const std::optional<Temporary> dropped = site_.temporary(statement.table);
    if (!dropped && statement.table.catalog.empty()) return 0;
    site_.throw_if_given_up();
    if (dropped && !dropped->stored.empty()) site_.drop(link_.client, dropped->stored);
    site_.set_temporary(statement.table, std::nullopt);
    if (statement.table.catalog.empty()) placement_.forget_landings();  // its name may come again
    return link_.local->execute(statement);
  }

  int64_t operator()(const sql::Insert& statement) { return locally(statement, &sql::Insert::rows); }
  int64_t operator()(const sql::Delete& statement) { return locally(statement, &sql::Delete::matches); }

  template <class Other>
  int64_t operator()(const Other& statement) {
    placement_.forget_landings();
    return link_.local->execute(statement);
  }

 private:
  template <class Change>
  int64_t locally(Change statement, sql::Rel Change::* rows) {
    if (placement_.side_of(statement.table) != Side::Here)
      throw std::logic_error("scratch on the cluster is only updated");
    if (statement.*rows) statement.*rows = placement_.here(statement.*rows);
    placement_.forget_landings();
    return link_.local->execute(statement);
  }

  Temporary store(const sql::TableName& table, const Select& select) {
    const bool is_hidden = table.catalog.empty();
    Temporary made{.columns = select.columns};
    made.stored = site_.new_name(is_hidden ? table.schema + "_" + table.name.substr(hidden_prefix.size()) : "scratch");
    made.rows = create_stored(link_, made.stored, select, 0);
    made.side = made.rows == 0 ? Side::Both : Side::There;
    if (made.rows > 0) made.select = fmt("SELECT {} FROM {}", select_list(made.columns), link_.own_table(made.stored));
    link_.stand_in(table, made.columns);
    site_.set_temporary(table, made);
    return made;
  }

  Link& link_;
  Placement& placement_;
  Site& site_;
};

}  // namespace

sql::TableName table_of(const sql::Statement& statement) {
  return std::visit(
      [](const auto& each) -> sql::TableName {
        if constexpr (requires { each.table; }) {
          return each.table;
        } else if constexpr (requires { each.view; }) {
          return each.view;
        } else {
          return {each.name};
        }
      },
      statement);
}

bool is_temporary(const sql::TableName& table) {
  return !table.catalog.empty() || table.name.empty() ||
         (table.name.starts_with(hidden_prefix) && contains({"psa", "ods", "dw", "mart"}, table.schema));
}

int64_t execute_temporary(Link& link, Placement& placement, const sql::Statement& statement) {
  if (std::holds_alternative<sql::CreateSchema>(statement)) return 0;  // each is made with its first table
  return std::visit(Execution(link, placement), statement);
}

int64_t create_stored(Link& link, const std::string& name, const Select& rows, int64_t added_by) {
  return link.run(fmt("CREATE TABLE {} {} AS\nSELECT *, BIGINT '{}', {} FROM ({})", link.own_table(name),
                      stored_names(rows.columns, {added_column, ended_column}), added_by, never, rows.text));
}

}  // namespace granary::engine::trino
