#include "catalog/catalog.hpp"

#include "format/documents.hpp"

namespace granary::catalog {
namespace {

using format::state_table;

// No table has this name: theirs hold a dot.
const std::string load_entry = "load";

}  // namespace

Catalog::Catalog(engine::Engine& engine, const format::Records& records) {
  for (const engine::Row& row : engine.query(records.rows(state_table))) {
    const std::string name = row[0].value_or("");
    const std::string& text = stored_[name] = row[1].value_or("");
    if (name == load_entry) {
      format::read_document(name, text, load);
    } else {
      format::read_document(name, text, models[name]);
    }
  }
}

const ModelState& Catalog::of(const sql::TableName& table) const {
  static const ModelState blank;
  const auto found = models.find(key_of(table));
  return found == models.end() ? blank : found->second;
}

sql::Statements Catalog::changes() const {
  std::map<std::string, std::string> wanted{{load_entry, format::to_document(load)}};
  for (const auto& [name, model] : models) wanted[name] = format::to_document(model);
  sql::Exprs outdated;
  std::vector<sql::Exprs> rows;
  for (const auto& [name, text] : stored_) {
    if (!wanted.contains(name)) outdated.push_back(sql::text(name));
  }
  for (const auto& [name, text] : wanted) {
    if (stored_.contains(name) && stored_.at(name) == text) continue;
    outdated.push_back(sql::text(name));  // a new one too, since a run that publishes commits twice
    rows.push_back({sql::text(name), sql::text(text)});
  }
  return {sql::Delete{state_table.name, sql::in_list(sql::col("name"), outdated)},
          sql::Insert{state_table.name, state_table.values(rows)}};
}

}  // namespace granary::catalog
