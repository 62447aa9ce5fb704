#include "format/documents.hpp"

#include <nlohmann/json.hpp>

#include "psa/state.hpp"
#include "warehouse/state.hpp"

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

// Each type's members, under the names that they are stored by. To change a name or a meaning takes a migration.
namespace granary::format {
namespace {

template <class Value, class Type>
concept Is = std::same_as<std::remove_const_t<Value>, Type>;

void members(Is<sql::TableName> auto& table, const auto& member) {
  member("schema", table.schema);
  member("name", table.name);
}

void members(Is<sql::Column> auto& column, const auto& member) {
  member("name", column.name);
  member("type", column.type);
}

void members(Is<psa::Profile> auto& profile, const auto& member) {
  member("traits", profile.traits);
  member("digits", profile.digits);
  member("scale", profile.scale);
  member("name", profile.name);
  member("members", profile.members);
}

void members(Is<psa::StoredColumn> auto& column, const auto& member) {
  member("name", column.name);
  member("type", column.type);
  member("declared", column.declared);
  member("mapped_type", column.mapped_type);
  member("settled", column.settled);
  member("excluded", column.excluded);
  member("has_unfit", column.has_unfit);
  member("has_negative_zero", column.has_negative_zero);
  member("optional", column.optional);
  member("vanished", column.vanished);
  member("since", column.since);
  member("spelling", column.spelling);
  member("values", column.values);
}

void members(Is<psa::Identity> auto& identity, const auto& member) {
  member("key", identity.key);
  member("changed_at", identity.changed_at);
  member("delete_when", identity.delete_when);
  member("timezone", identity.timezone);
}

void members(Is<psa::TableState> auto& state, const auto& member) {
  member("collected", state.collected);
  member("identity", state.identity);
  member("columns", state.columns);
  member("withheld", state.withheld);
  member("knows_withheld", state.knows_withheld);
  member("keeps_row_ids", state.keeps_row_ids);
  member("judged_by", state.judged_by);
  member("read_by", state.read_by);
  member("selected_by", state.selected_by);
  member("watermark_column", state.watermark_column);
  member("log_position", state.log_position);
  member("log_place", state.log_place);
  member("memory", state.memory);
  member("rows", state.rows);
  member("set_aside", state.set_aside);
  member("generation", state.generation);
  member("changed_batch", state.changed_batch);
  member("purged_through", state.purged_through);
  member("read_batches", state.read_batches);
}

void members(Is<compile::Years> auto& years, const auto& member) {
  member("first", years.first);
  member("last", years.last);
}

void members(Is<compile::Role> auto& role, const auto& member) {
  member("name", role.name);
  member("dimension", role.dimension);
  member("by", role.by);
  member("time", role.time);
  member("kind", role.kind);
}

void members(Is<compile::Layout> auto& layout, const auto& member) {
  member("kind", layout.kind);
  member("columns", layout.columns);
  member("key", layout.key);
  member("natural_key", layout.natural_key);
  member("has_versions", layout.has_versions);
  member("roles", layout.roles);
  member("timezone", layout.timezone);
  member("time_spans", layout.time_spans);
  member("time_kinds", layout.time_kinds);
}

void members(Is<compile::Tally> auto& tally, const auto& member) {
  member("rows", tally.rows);
  member("last_surrogate", tally.last_surrogate);
  member("has_retired_keys", tally.has_retired_keys);
  member("has_inferred", tally.has_inferred);
  member("years", tally.years);
  member("last_period", tally.last_period);
  member("first_collect", tally.first_collect);
  member("kept_from", tally.kept_from);
  member("oldest", tally.oldest);
}

void members(Is<publish::TargetState> auto& target, const auto& member) {
  member("marks", target.marks);
  member("rows", target.rows);
  member("as_of", target.as_of);
  member("file_stamp", target.file_stamp);
  member("address", target.address);
  member("detached_at", target.detached_at);
  member("is_broken", target.is_broken);
  member("error", target.error);
}

void members(Is<publish::JournalState> auto& journal, const auto& member) {
  member("key", journal.key);
  member("rows", journal.rows);
}

void members(Is<publish::Ledger> auto& ledger, const auto& member) {
  member("warehouse_id", ledger.warehouse_id);
  member("targets", ledger.targets);
  member("journals", ledger.journals);
}

void members(Is<warehouse::Mark> auto& mark, const auto& member) {
  member("version", mark.version);
  member("generation", mark.generation);
}

void members(Is<warehouse::ModelState> auto& model, const auto& member) {
  member("table", model.table);
  member("exists", model.exists);
  member("layout", model.layout);
  member("tally", model.tally);
  member("version", model.version);
  member("stamp", model.stamp);
  member("fingerprint", model.fingerprint);
  member("derived_in", model.derived_in);
  member("seen", model.seen);
  member("clock_reading", model.clock_reading);
  member("rebuild_because", model.rebuild_because);
  member("is_broken", model.is_broken);
  member("error", model.error);
}

void members(Is<warehouse::LoadState> auto& load, const auto& member) {
  member("runs", load.runs);
  member("batch", load.batch);
  member("clock", load.clock);
  member("loaded_batch", load.loaded_batch);
  member("sources", load.sources);
  member("as_of", load.as_of);
  member("views", load.views);
  member("ledger", load.ledger);
}

template <class Value>
concept HasMembers = requires(Value& value) { members(value, nullptr); };

}  // namespace
}  // namespace granary::format

template <granary::format::HasMembers Value>
struct nlohmann::adl_serializer<Value> {
  static void to_json(json& to, const Value& value) {
    granary::format::members(value, [&](const char* name, const auto& member) { to[name] = member; });
  }
  static void from_json(const json& from, Value& value) {
    granary::format::members(value, [&](const char* name, auto& member) {
      if (from.contains(name)) from.at(name).get_to(member);
    });
  }
};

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

namespace granary::format {
namespace {

using nlohmann::json;

std::string dumped(const json& document) {
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

void read(const Table& table, const std::string& name, const std::string& text, auto& state) {
  try {
    json::parse(text).get_to(state);
  } catch (const json::exception& error) {
    throw damaged(table.name.text(), name, error.what());
  }
}

}  // namespace

std::string to_document(const psa::TableState& state) {
  return dumped(state);
}

void read_document(const std::string& name, const std::string& text, psa::TableState& state) {
  read(sources_table, name, text, state);
}

std::string to_document(const warehouse::ModelState& state) {
  return dumped(state);
}

void read_document(const std::string& name, const std::string& text, warehouse::ModelState& state) {
  read(state_table, name, text, state);
}

std::string to_document(const warehouse::LoadState& state) {
  return dumped(state);
}

void read_document(const std::string& name, const std::string& text, warehouse::LoadState& state) {
  read(state_table, name, text, state);
}

Error damaged(const std::string& table, const std::string& name, const std::string& cause) {
  return failed(fmt("the entry '{}' of {} is damaged: {}", name, table, cause), "restore the warehouse from a backup");
}

}  // namespace granary::format
