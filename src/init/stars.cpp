#include "init/stars.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include "init/guesses.hpp"
#include "init/naming.hpp"
#include "init/yaml_text.hpp"
#include "plan/operators/versions.hpp"
#include "sql/print.hpp"

namespace granary::init {
namespace {

constexpr size_t most_joins = 6;

// A SELECT over one table and those that it links to, written for people.
class Select {
 public:
  // `taken` are names that its columns can't have.
  Select(const Survey& survey, const Table& table, const Names& taken)
      : source_(survey.source.name.value), columns_(concat(survey.keywords, taken)), root_(alias_for(table)) {
    lines_.push_back(fmt("from {}.{} {}", source_, table.name, root_));
  }

  const std::string& root() const { return root_; }
  bool is_full() const { return lines_.size() > most_joins; }

  // Returns the target's alias.
  std::string join_to(const std::string& alias, const Link& link) {
    const std::string target = alias_for(*link.target);
    Names pairs;
    for (size_t i = 0; i < link.columns.size(); ++i) {
      pairs.push_back(fmt("{} = {}", path(target, link.target->key[i]), path(alias, link.columns[i])));
    }
    lines_.push_back(fmt("left join {}.{} {} on {}", source_, link.target->name, target, join(pairs, " and ")));
    return target;
  }

  // Selects a column, once, and returns its name in the result.
  std::string add(const std::string& alias, const std::string& column, const std::string& prefix = {}) {
    const std::string plain = snake_case(column);
    return add_value(path(alias, column), plain.starts_with(prefix) ? plain : prefix + plain);
  }

  Names add_all(const std::string& alias, const Names& columns) {
    Names names;
    for (const std::string& column : columns) names.push_back(add(alias, column));
    return names;
  }

  std::string add_value(const std::string& value, const std::string& wanted_name) {
    std::string& name = names_[value];
    if (!name.empty()) return name;
    name = columns_.take(wanted_name);
    items_.push_back(value.substr(value.find('.') + 1) == name ? value : fmt("{} as {}", value, name));
    return name;
  }

  static std::string path(const std::string& alias, const std::string& column) {
    const bool is_plain =
        std::isdigit(static_cast<unsigned char>(column[0])) == 0 && std::ranges::all_of(column, [](char c) {
          return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
        });
    return alias + "." + (is_plain ? column : sql::quote_name(column));
  }

  std::string yaml() const {
    constexpr size_t widest = 110;
    std::string text = "    sql: |\n";
    std::string line = "      select";
    for (const std::string& item : items_) {
      if (line.size() + item.size() > widest) text += std::exchange(line, "       ") + "\n";
      line += " " + item + (&item == &items_.back() ? "" : ",");
    }
    return fmt("{}{}\n      {}\n", text, line, join(lines_, "\n      "));
  }

 private:
  std::string alias_for(const Table& table) {
    return aliases_.take(std::isalpha(static_cast<unsigned char>(table.name[0])) != 0 ? table.name.substr(0, 1) : "t");
  }

  std::string source_;
  Namer aliases_{{source_}};
  Namer columns_;
  std::string root_;
  std::map<std::string, std::string> names_;
  Names items_;
  Names lines_;
};

// Those that are worth a place in a model, and that a block of YAML can name.
Names attributes_of(const Table& table) {
  Names names;
  for (const auto& [name, type] : table.columns) {
    if (!type.is(sql::Family::Blob) && name != changed_at_of(table) && remark(name) == name) names.push_back(name);
  }
  return names;
}

// support_rep for SupportRepId.
std::string role_of(const Link& link) {
  const std::string column = snake_case(link.columns[0]);
  for (const std::string_view ending : {"_id", "_key", "_code", "_no"}) {
    if (link.columns.size() == 1 && column.ends_with(ending)) return column.substr(0, column.size() - ending.size());
  }
  return noun_of(link.target->name);
}

class Stars {
 public:
  explicit Stars(const Survey& survey) : survey_(survey) {
    for (const Table& table : survey.tables) {
      if (!table.unreadable.empty()) continue;
      if (is_fact(table, survey.tables)) {
        facts_.push_back(&table);
      } else if (!table.key.empty()) {
        dimensions_[&table] = nouns_.take(noun_of(table.name));
        roles_[dimensions_[&table]] = &table;
      }
    }
  }

  std::string yaml() {
    std::string facts;
    for (const Table* table : facts_) facts += fact(*table);
    std::string text =
        "\n# With `history: 2`, any change starts a new version. To version only some columns: history: {city: 2}\n"
        "dimensions:\n";
    for (const auto& [table, noun] : dimensions_) {
      if (!is_only_a_lookup(*table)) text += dimension(*table, noun);
    }
    if (has_dates_) text += "  dim_date: {kind: date}\n";
    if (!facts.empty())
      text += "\n# Each row of a fact refers to the versions that were valid at its `time`.\nfacts:\n" + facts;
    return text;
  }

 private:
  bool is_only_a_lookup(const Table& table) const {
    return !in_use_.contains(&table) &&
           std::ranges::any_of(in_use_, [&](const Table* user) { return reaches(*user, table, most_joins); });
  }

  bool reaches(const Table& from, const Table& to, size_t steps) const {
    return steps > 0 && std::ranges::any_of(from.links, [&](const Link& link) {
             return dimensions_.contains(link.target) && (link.target == &to || reaches(*link.target, to, steps / 2));
           });
  }

  // Brings in the tables that describe it, and those that describe them.
  void flatten(Select& select, const Table& table, const std::string& alias, std::vector<const Table*> path) const {
    path.push_back(&table);
    for (const Link& link : table.links) {
      if (select.is_full() || !dimensions_.contains(link.target) || std::ranges::contains(path, link.target)) continue;
      const std::string joined = select.join_to(alias, link);
      for (const std::string& name : attributes_of(*link.target)) {
        if (!contains(link.target->key, name) && !is_reference(*link.target, name))
          select.add(joined, name, role_of(link) + "_");
      }
      flatten(select, *link.target, joined, path);
    }
  }

  std::string dimension(const Table& table, const std::string& noun) const {
    Select select(survey_, table, concat({noun + "_key"}, sql::names_of(plan::added_columns({}, {}))));
    const Names key = select.add_all(select.root(), table.key);
    select.add_all(select.root(), attributes_of(table));
    flatten(select, table, select.root(), {});
    return fmt("  dim_{}:\n{}    key: {}\n    history: 2\n", noun, select.yaml(), name_list(key));
  }

  // A role gets a view of its name, so in all the facts one name must mean one dimension.
  std::string name_role(const Link& link, Namer& in_fact) {
    std::string role;
    for (bool is_free = false; !is_free; is_free = roles_.try_emplace(role, link.target).first->second == link.target) {
      role = in_fact.take(role_of(link));
    }
    return role;
  }

  std::string fact(const Table& table) {
    // A line of a document, such as an invoice, takes the document's time and roles.
    const auto header =
        std::ranges::find_if(table.links, [&](const Link& link) { return std::ranges::contains(facts_, link.target); });
    std::vector<std::pair<std::string, const Link*>> roles;
    Names role_keys{"date_key"};
    Namer in_fact({"date"});
    for (const Table* owner : {&table, header == table.links.end() ? nullptr : header->target}) {
      for (const Link& link : owner == nullptr ? std::span<const Link>() : owner->links) {
        if (!dimensions_.contains(link.target) || (owner != &table && in_fact.is_taken(role_of(link)))) continue;
        roles.emplace_back(name_role(link, in_fact), &link);
        role_keys.push_back(plan::role_column(roles.back().first));
        in_use_.insert(link.target);
      }
    }
    Select select(survey_, table, role_keys);
    const Names key = select.add_all(select.root(), table.key.empty() ? Names{"_row_id"} : table.key);
    select.add_all(select.root(), attributes_of(table));
    const std::string joined = header == table.links.end() ? "" : select.join_to(select.root(), *header);
    std::string time = event_time_of(table).empty() ? "" : select.add(select.root(), event_time_of(table));
    if (time.empty() && !joined.empty() && !event_time_of(*header->target).empty())
      time = select.add(joined, event_time_of(*header->target));
    std::string lines;
    for (const auto& [role, link] : roles) {
      const bool is_own = std::ranges::contains(table.links, link, [](const Link& each) { return &each; });
      lines += fmt("      {}: {{to: dim_{}, by: {}{}}}\n", scalar(role), dimensions_.at(link->target),
                   name_list(select.add_all(is_own ? select.root() : joined, link->columns)),
                   time.empty() ? ", current: true" : "");
    }
    if (!time.empty()) lines += fmt("      date: {{to: dim_date, by: {}}}\n", scalar(time));
    has_dates_ = has_dates_ || !time.empty();
    const std::string noun = fact_nouns_.take(noun_of(table.name));
    const std::string measures = measures_of(table, noun, select);
    return fmt("  fact_{}:\n{}    key: {}\n{}{}    measures:\n{}", noun, select.yaml(), name_list(key),
               time.empty() ? "" : fmt("    time: {}\n", scalar(time)), lines.empty() ? "" : "    roles:\n" + lines,
               measures);
  }

  std::string measures_of(const Table& table, const std::string& noun, Select& select) {
    std::string lines = fmt("      {}: {{count: \"*\"}}\n", measures_.take(noun + "_count"));
    const auto add = [&](const std::string& name, std::string_view kind, const std::string& column) {
      lines += fmt("      {}: {{{}: {}}}\n",
                   scalar(measures_.take(measures_.is_taken(name) ? noun + "_" + name : name)), kind, scalar(column));
    };
    std::string price;
    std::string quantity;
    for (const std::string& amount : amounts_of(table)) {
      if (remark(amount) != amount) continue;
      const std::string column = select.add(select.root(), amount);
      const bool adds_up =
          has_word(amount, {"total"}) || !has_word(amount, {"price", "rate", "rating", "percent", "score", "unit_"});
      add(adds_up ? column : "average_" + column, adds_up ? "sum" : "avg", column);
      if (!adds_up && has_word(amount, {"price"})) price = Select::path(select.root(), amount);
      if (has_word(amount, {"quantity", "qty"})) {
        // The product of two narrow integers is as narrow.
        const bool is_narrow =
            contains({"TINYINT", "SMALLINT", "INTEGER"}, sql::find_column(table.columns, amount)->type.name());
        quantity = Select::path(select.root(), amount) + (is_narrow ? "::bigint" : "");
      }
    }
    if (!price.empty() && !quantity.empty())
      add("revenue", "sum", select.add_value(price + " * " + quantity, "amount"));
    return lines;
  }

  const Survey& survey_;
  std::vector<const Table*> facts_;
  std::map<const Table*, std::string> dimensions_;  // their nouns, in the order of the survey
  std::map<std::string, const Table*> roles_;
  std::set<const Table*> in_use_;
  Namer nouns_{{"date"}};
  Namer fact_nouns_;
  Namer measures_;
  bool has_dates_ = false;
};

}  // namespace

std::string stars_of(const Survey& survey) {
  return Stars(survey).yaml();
}

}  // namespace granary::init
