#include "engine/trino/placement.hpp"

#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::engine::trino {

using sql::Rel;
using sql::RelKind;
using sql::trino::Select;
using sql::trino::Untranslatable;

// Defines each table that its printer meets in a WITH clause.
class Placement::Statement {
 public:
  explicit Statement(Link& link)
      : printer(link.oracle, [this](const sql::TableName& table) { return define(table); }),
        link_(link),
        catalog_(link.catalog()) {}

  std::string whole(const std::string& select) const {
    Names definitions;
    for (const auto& [name, rows] : definitions_) definitions.push_back(fmt("{} AS ({})", name, rows));
    return definitions.empty() || select.empty() ? select : fmt("WITH {}\n{}", join(definitions, ",\n"), select);
  }

  sql::trino::Printer printer;

 private:
  sql::trino::Table define(const sql::TableName& table) {
    const std::string name = sql::quote_name(key_of(table));
    if (std::optional<Temporary> temporary = link_.site->temporary(table)) {
      if (temporary->select.empty()) {
        temporary->select = ship(link_, table, *temporary);
        link_.site->set_temporary(table, temporary);
      }
      definitions_[name] = temporary->select;
      return {name, temporary->columns};
    }
    const Entry* entry = catalog_->find(table);
    if (entry == nullptr) throw SqlError(fmt("the warehouse has no table {}", table.text()), true, std::nullopt);
    definitions_[name] = select_of(*catalog_, *entry, [&](const Entry& each) {
      if (each.stored.empty()) return no_rows_of(each.columns);
      return fmt("SELECT {0} FROM {1} WHERE {2} <= {4} AND {3} > {4}", select_list(each.columns),
                 link_.own_table(each.stored), added_column, ended_column, catalog_->number);
    });
    return {name, entry->columns};
  }

  Link& link_;
  std::shared_ptr<const Catalog> catalog_;
  std::map<std::string, std::string> definitions_;
};

Side Placement::side_of(const sql::TableName& table) const {
  if (const std::optional<Temporary> temporary = link_.site->temporary(table)) return temporary->side;
  const std::shared_ptr<const Catalog> catalog = link_.catalog();
  const Entry* entry = catalog->find(table);
  if (entry == nullptr) return Side::Here;
  return entry->stored.empty() && entry->select.empty() ? Side::Both : Side::There;
}

Reach Placement::reach_of(const Rel& rel) const {
  constexpr size_t few_values = 20;
  Reach reach;
  const std::shared_ptr<const Catalog> catalog = link_.catalog();
  sql::any_node(rel, [&](const sql::RelNode& node) {
    reach.generates |= node.kind == RelKind::Function || node.rows.size() > few_values;
    reach.here |= node.kind == RelKind::Opaque && node.inputs.empty();
    if (node.kind != RelKind::Scan) return false;
    const Side side = side_of(node.table);
    reach.reads_tables = true;
    reach.here |= side == Side::Here;
    reach.there |= side == Side::There;
    if (const Entry* entry = catalog->find(node.table)) reach.most_rows = std::max(reach.most_rows, entry->most_rows);
    if (const std::optional<Temporary> temporary = link_.site->temporary(node.table))
      reach.has_large_scratch |= temporary->rows > few_rows(temporary->columns);
    return false;
  });
  return reach;
}

Rel Placement::landed(const Rel& rel) {
  const std::string key = sql::to_duckdb(rel);
  if (!landed_.contains(key)) {
    const Scratch rows = link_.local->stash("landed", rel);
    const sql::Columns columns = link_.local->describe_text("FROM " + sql::to_duckdb(rows.rows->table));
    link_.site->set_temporary(rows.rows->table, Temporary{Side::Both, columns, rows.count});
    landed_[key] = rows.rows;
  }
  return landed_.at(key);
}

Rel Placement::there(const Rel& rel) {
  const Reach reach = reach_of(rel);
  if (!reach.here && !reach.generates) return rel;
  if (rel->outer.empty() && !reach.there && (reach.here || !reach.reads_tables)) return landed(rel);
  return sql::map_children(rel, [&](const Rel& child) { return there(child); });
}

Select Placement::printed(const Rel& rel, const sql::Columns& columns, bool keeps_order) {
  Statement statement(link_);
  const Rel placed = there(rel);
  Select select =
      columns.empty() ? statement.printer.select(placed, keeps_order) : statement.printer.select_as(placed, columns);
  select.text = statement.whole(select.text);
  return select;
}

Select Placement::select(const Rel& rel, const sql::Columns& columns) {
  try {
    return printed(rel, columns, false);
  } catch (const Untranslatable&) {
    return printed(landed(here(rel)), columns, false);
  }
}

sql::trino::Match Placement::match(const sql::Columns& columns, const Rel& matches, const sql::Expr& condition,
                                   const sql::Fields& assignments) {
  const auto print = [&](const Rel& placed) {
    Statement statement(link_);
    sql::trino::Match match = statement.printer.match(
        sql::trino::spellings_of("target", columns, sql::trino::storable_name), placed, condition, assignments);
    match.source = statement.whole(match.source);
    return match;
  };
  try {
    return print(matches ? there(matches) : matches);
  } catch (const Untranslatable&) {
    if (!matches) throw;
    return print(landed(here(matches)));
  }
}

// Null if Trino can't work it out.
Rel Placement::fetched(const Rel& rel, std::optional<int64_t> most) {
  Select select;
  try {
    select = printed(rel, {}, true);
  } catch (const Untranslatable&) {
    if (rel->kind == RelKind::Scan) throw;
    return {};
  }
  const sql::TableName table = link_.local->scratch_name("rows");
  if (!fetch(link_, table, select, most)) {
    throw failed(
        fmt("Trino can't run all of this query, and the rest would need more than {} rows from it", most.value_or(0)),
        "use only what docs/trino-sql.md lists, or filter or aggregate in a subquery that does");
  }
  return sql::scan(table, rel.columns());
}

Rel Placement::here(const Rel& rel, std::optional<int64_t> most) {
  const sql::RelMap part = [&](const Rel& each) {
    if (!reach_of(each).there) return each;
    const bool is_whole = each.node() == rel.node();
    const Rel rows = each->outer.empty() ? fetched(each, is_whole ? std::nullopt : most) : Rel();
    return rows ? rows : sql::map_children(each, part);
  };
  return part(rel);
}

SqlError refusal_of(const Untranslatable& construct) {
  return {fmt("{} can't be used on Trino", construct.what()), true, std::nullopt};
}

}  // namespace granary::engine::trino
