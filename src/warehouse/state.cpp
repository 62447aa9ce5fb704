#include "warehouse/state.hpp"

#include <nlohmann/json.hpp>

// The names of these members are part of the warehouse's format.
template <>
struct nlohmann::adl_serializer<granary::Instant> {
  static void to_json(json& to, const granary::Instant& instant) { to = instant.time_since_epoch().count(); }
  static void from_json(const json& from, granary::Instant& instant) {
    instant = granary::Instant(std::chrono::microseconds(from.get<int64_t>()));
  }
};

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& to, const std::optional<Value>& value) { to = value ? json(*value) : json(); }
  static void from_json(const json& from, std::optional<Value>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<Value>());
  }
};

namespace granary::sql {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type)
}  // namespace granary::sql

namespace granary::project {
// NOLINTNEXTLINE(modernize-avoid-c-arrays, modernize-type-traits): the library's macro
NLOHMANN_JSON_SERIALIZE_ENUM(ModelKind, {{ModelKind::Ods, "ods"},
                                         {ModelKind::Dimension, "dimension"},
                                         {ModelKind::DateDimension, "date"},
                                         {ModelKind::TimeDimension, "time"},
                                         {ModelKind::JunkDimension, "junk"},
                                         {ModelKind::Fact, "fact"},
                                         {ModelKind::Mart, "mart"}})
// NOLINTNEXTLINE(modernize-avoid-c-arrays, modernize-type-traits): the library's macro
NLOHMANN_JSON_SERIALIZE_ENUM(Period, {{Period::Day, "day"},
                                      {Period::Week, "week"},
                                      {Period::Month, "month"},
                                      {Period::Quarter, "quarter"},
                                      {Period::Year, "year"}})
}  // namespace granary::project

namespace granary::compile {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Years, first, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Role, name, dimension, by, time, kind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Layout, kind, columns, key, natural_key, has_versions, roles, timezone,
                                                time_spans)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tally, rows, last_surrogate, has_retired_keys, has_inferred, years,
                                                last_period, first_collect, kept_from, oldest)
}  // namespace granary::compile

namespace granary::publish {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetState, marks, rows, as_of, file_stamp, is_broken, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalState, key, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ledger, warehouse_id, targets, journals)
}  // namespace granary::publish

namespace granary::warehouse {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mark, version, generation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelState, table, exists, layout, tally, version, stamp, fingerprint, seen,
                                   clock_reading, rebuild_because, is_broken, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadState, runs, batch, clock, loaded_batch, sources, as_of, views, ledger)

namespace {

using nlohmann::json;

// No table has this name: theirs hold a dot.
const std::string load_entry = "load";

std::string to_text(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

sql::Statement State::creation() {
  return sql::CreateTable{state_table, sql::no_rows({{"name", "VARCHAR"}, {"state", "VARCHAR"}})};
}

State::State(engine::Engine& engine) {
  for (const engine::Row& row : engine.query(sql::scan(state_table, {"name", "state"}))) {
    const std::string name = row[0].value_or("");
    try {
      const json value = json::parse(stored_[name] = row[1].value_or(""));
      if (name == load_entry) {
        value.get_to(load);
      } else {
        value.get_to(models[name]);
      }
    } catch (const json::exception& error) {
      throw failed(fmt("the entry '{}' of {} is damaged: {}", name, state_table.text(), error.what()),
                   "restore the warehouse from a backup");
    }
  }
}

const ModelState& State::of(const sql::TableName& table) const {
  static const ModelState blank;
  const auto found = models.find(key_of(table));
  return found == models.end() ? blank : found->second;
}

sql::Statements State::changes() const {
  std::map<std::string, std::string> wanted{{load_entry, to_text(load)}};
  for (const auto& [name, model] : models) wanted[name] = to_text(model);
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
  return {sql::Delete{state_table, sql::in_list(sql::col("name"), outdated)},
          sql::Insert{state_table, sql::values({"name", "state"}, rows)}};
}

}  // namespace granary::warehouse
