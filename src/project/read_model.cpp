#include "project/read_model.hpp"

#include <algorithm>

#include "project/files.hpp"

namespace granary::project {
namespace {

namespace fs = std::filesystem;

// The kind goes first, so that one that is missing is named before any of its keys.
std::optional<size_t> read_kind(const Setting& entry, const Vocabulary& kinds) {
  const Settings settings(entry.key(), entry.entries());
  const Setting* kind = settings.find("kind");
  return kind ? std::optional(kind->choice(kinds)) : std::nullopt;
}

int read_history_type(const Setting& setting) {
  return static_cast<int>(setting.choice({{"0", "1", "2", "3"}}));
}

void read_history(const Setting& history, Model& model) {
  if (!history.is_mapping()) {
    model.default_history = read_history_type(history);
    return;
  }
  for (const Setting& column : history.named()) {
    if (column.key().value == "*") {
      model.default_history = read_history_type(column);
    } else {
      model.history.push_back({column.key(), read_history_type(column)});
    }
  }
}

void read_date_range(const Settings& settings, Model& model) {
  if (const Setting* from = settings.find("from")) model.from = from->instant();
  if (const Setting* to = settings.find("to")) {
    model.to = to->instant();
    if (model.from > model.to) throw invalid(to->text().where, "'to' is before 'from'", "swap them");
  }
}

std::string default_surrogate(std::string_view dimension) {
  return fmt("{}_key", lower(dimension).starts_with("dim_") ? dimension.substr(4) : dimension);
}

Role read_role(const Setting& entry) {
  const Settings settings = entry.settings("a role", {{"to", "by", "current"}});
  Role role{.name = entry.key()};
  role.to = settings.require("to", "name the dimension that it refers to").text();
  role.by = settings.require("by", "name the fact's columns that hold the dimension's key").names();
  if (const Setting* current = settings.find("current")) role.current = current->flag();
  return role;
}

Measure read_measure(const Setting& entry) {
  const Names kinds{"sum", "count", "last", "avg", "min", "max", "distinct", "ratio"};  // as in MeasureKind
  const Settings settings = entry.settings("a measure", {kinds});
  if (settings.all().size() != 1) {
    throw invalid(entry.key().where, fmt("the measure '{}' needs exactly one of {}", entry.key().value, join(kinds)),
                  "write it like {sum: amount}");
  }
  const Setting& only = settings.all().front();
  Measure measure{.name = entry.key()};
  measure.kind = static_cast<MeasureKind>(std::ranges::find(kinds, only.key().value) - kinds.begin());
  if (measure.kind == MeasureKind::Ratio) {
    measure.parts = only.names();
    if (measure.parts.size() != 2) throw invalid(only.key().where, "a ratio is of two measures", "write [a, b]");
  } else if (measure.kind != MeasureKind::Count || only.text().value != "*") {
    measure.expression = only.text();
  }
  return measure;
}

}  // namespace

Names query_keys() {
  return {"sql", "key", "checks", "refresh"};
}

Model named_model(const Setting& entry, const std::string& schema, ModelKind kind) {
  return {.name = {schema, entry.key().value}, .where = entry.key().where, .kind = kind};
}

void read_query(const Settings& settings, const fs::path& folder, Model& model) {
  model.sql = resolve_sql(folder, settings.require("sql", "give it a SELECT, or the path of a .sql file").text());
  model.key = settings.names("key");
  model.checks = read_checks(settings);
  if (const Setting* refresh = settings.find("refresh")) model.refresh_full = refresh->choice({{"full"}}) == 0;
}

Model read_ods(const Setting& entry, const fs::path& folder) {
  Model model = named_model(entry, "ods", ModelKind::Ods);
  read_query(entry.settings("an ODS table", {query_keys()}), folder, model);
  return model;
}

Model read_dimension(const Setting& entry, const fs::path& folder) {
  const bool is_date = read_kind(entry, {{"date"}, {"time", "junk"}}).has_value();
  const Settings settings =
      entry.settings("a dimension", {concat(query_keys(), {"history", "surrogate", "kind", "from", "to"}),
                                     {"roles", "fiscal_year_starts", "columns"}});
  Model model = named_model(entry, "dw", is_date ? ModelKind::DateDimension : ModelKind::Dimension);
  model.surrogate = is_date ? "date_key" : default_surrogate(model.name.name);
  if (const auto surrogate = settings.text("surrogate")) model.surrogate = surrogate->value;
  if (is_date) {
    settings.refuse(concat(query_keys(), {"history"}), "a date dimension");
    read_date_range(settings, model);
    return model;
  }
  settings.refuse({"from", "to"}, "a dimension without 'kind: date'");
  read_query(settings, folder, model);
  settings.require("key", "name the columns that identify a member: its natural key");
  if (const Setting* history = settings.find("history")) read_history(*history, model);
  return model;
}

Model read_fact(const Setting& entry, const fs::path& folder) {
  read_kind(entry, {{"transaction"}, {"periodic", "accumulating"}});
  const Settings settings = entry.settings("a fact", {concat(query_keys(), {"kind", "time", "roles", "measures"}),
                                                      {"keep", "every", "since", "as_of", "milestones"}});
  Model model = named_model(entry, "dw", ModelKind::Fact);
  read_query(settings, folder, model);
  settings.require("key", "name the columns that identify a row: its grain");
  model.time = settings.text("time");
  for (const Setting& role : settings.named("roles")) model.roles.push_back(read_role(role));
  for (const Setting& measure : settings.named("measures")) model.measures.push_back(read_measure(measure));
  return model;
}

}  // namespace granary::project
