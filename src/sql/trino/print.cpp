#include "sql/trino/print.hpp"

#include "base/names.hpp"
#include "sql/print.hpp"
#include "sql/printer.hpp"
#include "sql/trino/lower.hpp"
#include "sql/walk.hpp"

namespace granary::sql::trino {
namespace {

const Column placeholder{"_one", "INTEGER"};  // for rows that have no columns

std::string column_list(const Names& names) {
  Names quoted;
  for (const std::string& name : names) quoted.push_back(quote_name(name));
  return "(" + join(quoted) + ")";
}

}  // namespace

Spellings spellings_of(const std::string& alias, const Columns& columns, std::string (*stored)(const std::string&)) {
  Spellings spellings;
  for (const auto& [name, type] : columns)
    spellings.emplace_back(name,
                           Typed{alias + "." + quote_name(stored != nullptr ? stored(name) : name), supported(type)});
  return spellings;
}

Select Printer::render(const Block& block) {
  Select select;
  Names items;
  for (const auto& [name, value] : block.select) {
    const std::string quoted = quote_name(name);
    const bool has_name = value.sql.substr(value.sql.find('.') + 1) == quoted;
    items.push_back(has_name ? value.sql : value.sql + " AS " + quoted);
    select.columns.push_back({name, value.type.name()});
  }
  select.text = "SELECT " + (items.empty() ? "1 AS " + placeholder.name : granary::join(items));
  if (!block.from.empty()) select.text += "\nFROM " + block.from;
  if (!block.where.empty()) select.text += "\nWHERE " + granary::join(block.where, " AND ");
  if (!block.tail.empty()) select.text += "\n" + block.tail;
  return select;
}

Printer::Block Printer::derived(const Select& select) {
  const std::string alias = translator_.fresh("t");
  return {.select = spellings_of(alias, select.columns), .from = nested(select.text) + " " + alias};
}

Printer::Block Printer::plain(const Rel& rel) {
  const Block inner = block(rel);
  return inner.stage == Block::Stage::Plain ? inner : derived(render(inner));
}

// As one item of a FROM clause.
Printer::Block Printer::reference(const Rel& rel) {
  const Block inner = plain(rel);
  return inner.is_joined || !inner.where.empty() ? derived(render(inner)) : inner;
}

Printer::Block Printer::scan(const RelNode& node) {
  const Table table = table_of_(node.table);
  const std::string alias = translator_.fresh("t");
  Block result{.from = table.reference + " " + alias};
  for (const Field& field : node.fields) {
    const Column* column = find_column(table.columns, field.value->name);
    if (column == nullptr) throw Untranslatable(fmt("the column {} of {}", field.value->name, node.table.text()));
    result.select.emplace_back(field.name, spellings_of(alias, {*column})[0].second);
  }
  return result;
}

Printer::Block Printer::values(const Rel& rel) {
  if (rel->rows.size() == 1) {
    Block single{.stage = Block::Stage::Computed};
    for (size_t i = 0; i < rel.columns().size(); ++i)
      single.select.emplace_back(rel.columns()[i], translator_.translate(rel->rows[0].at(i), {}));
    return single;
  }
  const std::vector<Type> types = translator_.oracle().types_of(rel);
  Names rows;
  for (const Exprs& row : rel->rows) {
    Names cells;
    for (size_t i = 0; i < row.size(); ++i)
      cells.push_back(translator_.converted(translator_.translate(row[i], {}), types[i]).sql);
    rows.push_back(fmt("ROW({})", cells.empty() ? "1" : granary::join(cells)));
  }
  Columns columns;
  for (size_t i = 0; i < rel.columns().size(); ++i) columns.push_back({rel.columns()[i], types[i].name()});
  const std::string alias = translator_.fresh("t");
  return {
      .select = spellings_of(alias, columns),
      .from = fmt("(VALUES {}) {}{}", granary::join(rows), alias, columns.empty() ? "" : column_list(rel.columns()))};
}

Printer::Block Printer::unnested(const RelNode& node, const Spellings& scope) {
  const Expr& function = node.rows[0][0];
  Names lists;
  Columns columns;
  for (const Expr& expr : function->name == "unnest" ? function->args : Exprs{function}) {
    const Typed list = translator_.translate(expr, scope);
    if (!list.type.is(Family::List)) throw Untranslatable("unnest() of " + list.type.name(), "unnest");
    // Trino spreads a row over columns, so each gets one around it.
    const bool is_of_rows = is_composite(list.type.parts().at(0)) && !list.type.parts().at(0).is(Family::List);
    lists.push_back(is_of_rows ? fmt("transform({}, _e -> ROW(_e))", list.sql) : list.sql);
    columns.push_back({node.columns.at(columns.size()), list.type.parts().at(0).name()});
  }
  if (node.ordinality) columns.push_back({node.columns.back(), "BIGINT"});
  const std::string alias = translator_.fresh("t");
  return {.select = spellings_of(alias, columns),
          .from = fmt("UNNEST({}){} {}{}", granary::join(lists), node.ordinality ? " WITH ORDINALITY" : "", alias,
                      column_list(node.columns))};
}

Printer::Block Printer::project(const RelNode& node) {
  const bool picks =
      std::ranges::all_of(node.fields, [](const Field& field) { return field.value->kind == ExprKind::Column; });
  Block result = block(node.inputs[0]);
  if (result.stage == Block::Stage::Closed || (result.stage == Block::Stage::Computed && !picks))
    result = derived(render(result));
  Spellings select;
  for (const Field& field : node.fields)
    select.emplace_back(field.name, translator_.translate(field.value, result.select));
  result.select = std::move(select);
  if (!picks) result.stage = Block::Stage::Computed;
  return result;
}

Printer::Block Printer::summarise(const RelNode& node) {
  // Grouped by columns, since Trino must find the very same expression in the select list.
  const auto groups = std::span(node.fields).first(node.group_count);
  Fields keys;
  for (const Field& group : groups) keys.push_back({translator_.fresh("_key:"), group.value});
  Block result = plain(node.inputs[0].with(keys));
  Spellings select = node.kind == RelKind::Window ? result.select : Spellings{};
  Names grouped;
  for (size_t i = 0; i < node.fields.size(); ++i) {
    select.emplace_back(
        node.fields[i].name,
        translator_.translate(i < keys.size() ? col(keys[i].name) : node.fields[i].value, result.select));
    if (i < keys.size()) grouped = united(grouped, {select.back().second.sql});
  }
  result.select = std::move(select);
  result.stage = node.kind == RelKind::Window ? Block::Stage::Computed : Block::Stage::Closed;
  if (node.kind == RelKind::Aggregate) result.tail = "GROUP BY " + (grouped.empty() ? "()" : granary::join(grouped));
  return result;
}

Printer::Block Printer::limit(const RelNode& node) {
  if (!node.limit && node.offset == 0) return block(node.inputs[0]);
  Block result = plain(node.inputs[0]);
  result.tail = translator_.ordering(node.order, result.select);
  if (node.offset > 0) result.tail += fmt(" OFFSET {}", node.offset);
  if (node.limit) result.tail += fmt(" LIMIT {}", *node.limit);
  result.stage = Block::Stage::Closed;
  return result;
}

Printer::Block Printer::unite(const RelNode& node) {
  std::vector<Block> branches;
  std::vector<Rel> shapes;
  for (const Rel& input : node.inputs) {
    Block branch = block(input);
    if (branch.stage == Block::Stage::Closed) branch = derived(render(branch));
    Columns columns = render(branch).columns;
    for (Column& column : columns) {
      if (supported(column.type).is(Family::Null)) column.type = {};
    }
    shapes.push_back(no_rows(columns).renamed(node.columns));
    branches.push_back(std::move(branch));
  }
  const std::vector<Type> types = translator_.oracle().types_of(union_all(shapes));
  Select all;
  for (Block& branch : branches) {
    for (size_t i = 0; i < branch.select.size(); ++i) {
      const auto lacks_type = [&](const Block& each) { return each.select[i].second.type.is(Family::Null); };
      const Type type = std::ranges::all_of(branches, lacks_type) ? untyped : types[i];
      branch.select[i] = {node.columns[i], translator_.converted(branch.select[i].second, type)};
    }
    const Select one = render(branch);
    all = {all.text + (all.text.empty() ? "" : "\nUNION ALL\n") + one.text, one.columns};
  }
  return derived(all);
}

Printer::Block Printer::block(const Rel& rel) {
  const RelNode& node = *rel;
  switch (node.kind) {
    case RelKind::Scan:
      return scan(node);
    case RelKind::Values:
      return values(rel);
    case RelKind::Function:
      return unnested(node, {});
    case RelKind::Filter: {
      Block result = plain(node.inputs[0]);
      result.where.push_back(translator_.condition(node.condition, result.select));
      return result;
    }
    case RelKind::Project:
      return project(node);
    case RelKind::Join:
      return join(node);
    case RelKind::Union:
      return unite(node);
    case RelKind::Limit:
      return limit(node);
    default:
      return summarise(node);
  }
}

Select Printer::select(const Rel& rel, bool keeps_order) {
  const Ordered ordered = keeps_order ? with_order(rel) : Ordered{rel};
  Block result = ordered.order.empty() ? block(lowered(rel)) : plain(lowered(ordered.rows));
  if (!ordered.order.empty()) {
    result.tail = translator_.ordering(ordered.order, result.select);
    result.select.resize(rel.columns().size());
  }
  Select select = render(result);
  if (select.columns.empty()) select.columns = {placeholder};
  for (Column& column : select.columns) {
    if (column.type == untyped) column.type = "INTEGER";  // as a table would store it
  }
  return select;
}

Select Printer::select_as(const Rel& rel, const Columns& columns) {
  Fields fields;
  for (const auto& [name, type] : columns) {
    const std::optional<std::string> given = find_name(rel.columns(), name);
    fields.push_back({name, cast(given ? col(*given) : null(), type)});
  }
  return select(rel.project(fields));
}

Match Printer::match(const Spellings& target, const Rel& matches, const Expr& condition, const Fields& assignments) {
  // A MERGE refuses a row that is matched twice.
  const Select source = matches ? select(matches.distinct()) : Select{};
  Spellings both = spellings_of("source", source.columns);
  Match match{source.text, condition ? join_condition(condition, both, target) : "true"};
  both.insert(both.end(), target.begin(), target.end());
  for (const Field& field : assignments) {
    const Type& type = std::ranges::find(target, field.name, &Spellings::value_type::first)->second.type;
    match.values.push_back(translator_.converted(translator_.translate(field.value, both), type).sql);
  }
  return match;
}

}  // namespace granary::sql::trino
