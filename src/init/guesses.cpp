#include "init/guesses.hpp"

#include <algorithm>

#include "init/naming.hpp"

namespace granary::init {
namespace {

const Names words_of_change{"updated", "update_", "modified", "changed", "lastmod"};
const Names words_of_creation{"created", "create_", "inserted"};

}  // namespace

std::string changed_at_of(const Table& table) {
  for (const sql::Column& column : table.columns) {
    // Not password_changed_at, say, which most changes of the row leave alone.
    std::string name = "_" + snake_case(column.name) + "_";
    for (const std::string& word :
         Names{"at", "on", "last", "date", "time", "timestamp", "ts", "utc", "row", noun_of(table.name)}) {
      if (const size_t at = name.find("_" + word + "_"); at != std::string::npos) name.erase(at, word.size() + 1);
    }
    const Names of_the_row{"_updated_", "_update_", "_modified_", "_changed_", "_lastmodified_", "_lastupdated_"};
    if (!table.key.empty() && column.type.is_moment() && contains(of_the_row, name)) return column.name;
  }
  return {};
}

std::string event_time_of(const Table& table) {
  std::string created;
  for (const sql::Column& column : table.columns) {
    if (!column.type.is_moment() ||
        has_word(column.name, concat(words_of_change, {"deleted", "birth", "expir", "valid"})))
      continue;
    if (!has_word(column.name, words_of_creation)) return column.name;
    if (created.empty()) created = column.name;
  }
  return created;
}

bool is_reference(const Table& table, const std::string& column) {
  return std::ranges::any_of(table.links, [&](const Link& link) { return contains(link.columns, column); });
}

Names amounts_of(const Table& table) {
  Names amounts;
  for (const sql::Column& column : table.columns) {
    if (column.type.is_number() && !contains(table.key, column.name) && !is_reference(table, column.name) &&
        !has_word(column.name, {"id_", "key_", "no_", "number_", "code_", "year_", "status_", "type_", "to_", "by_",
                                "at_", "is_"})) {
      amounts.push_back(column.name);
    }
  }
  return amounts;
}

bool is_fact(const Table& table, const std::vector<Table>& tables) {
  const std::string time = event_time_of(table);
  const Names events{"order",  "invoice", "sale",    "payment",  "transaction", "purchase",
                     "rental", "loan",    "booking", "shipment", "visit",       "event"};
  const bool is_referred_to = std::ranges::any_of(tables, [&](const Table& other) {
    return other.unreadable.empty() && std::ranges::contains(other.links, &table, &Link::target);
  });
  if (!time.empty() &&
      std::ranges::any_of(events, [&](const std::string& event) { return noun_of(table.name).ends_with(event); }))
    return true;
  const bool is_dated_amount = !time.empty() && !has_word(time, words_of_creation) && !amounts_of(table).empty();
  if (is_referred_to)
    return !table.links.empty() && is_dated_amount && !has_word(time, {"hire", "join", "release", "start"});
  return table.links.size() > 1 || is_dated_amount || (table.key.empty() && !time.empty()) ||
         (!table.links.empty() && (table.key.empty() || !time.empty() || !amounts_of(table).empty()));
}

}  // namespace granary::init
