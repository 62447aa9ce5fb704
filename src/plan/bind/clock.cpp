#include <map>

#include "plan/bind/syntax_tree.hpp"

namespace granary::plan {
namespace {

enum class Reading : uint8_t { Date, Midnight, Now, LocalNow, Time, LocalTime };

// The first five parse as columns.
const std::map<std::string, Reading>& readings() {
  static const std::map<std::string, Reading> all{{"current_date", Reading::Date},
                                                  {"current_timestamp", Reading::Now},
                                                  {"current_time", Reading::Time},
                                                  {"localtimestamp", Reading::LocalNow},
                                                  {"localtime", Reading::LocalTime},
                                                  {"current_date()", Reading::Date},
                                                  {"today()", Reading::Date},
                                                  {"now()", Reading::Now},
                                                  {"get_current_timestamp()", Reading::Now},
                                                  {"transaction_timestamp()", Reading::Now},
                                                  {"get_current_time()", Reading::Time},
                                                  {"current_localtimestamp()", Reading::LocalNow},
                                                  {"current_localtime()", Reading::LocalTime},
                                                  {"ago(1)", Reading::Now},
                                                  {"age(1)", Reading::Midnight}};
  return all;
}

std::optional<Reading> reading_of(const Json& node) {
  const std::string kind = text_at(node, "class");
  std::string form;
  if (kind == "COLUMN_REF" && node["column_names"].size() == 1) {
    form = node["column_names"][0];
    if (form.contains('(')) return std::nullopt;
  } else if (kind == "FUNCTION" && node["children"].size() <= 1) {
    form = text_at(node, "function_name") + (node["children"].empty() ? "()" : "(1)");
  }
  const auto found = readings().find(lower(form));
  return found == readings().end() ? std::nullopt : std::optional(found->second);
}

std::string date_text(const Clock& clock) {
  return to_text(clock.local).substr(0, 10);
}

Json value_node(Reading reading, const Clock& clock) {
  switch (reading) {
    case Reading::Date:
      return constant_node(date_text(clock), "DATE");
    case Reading::Midnight:
      return constant_node(date_text(clock), "TIMESTAMP");
    case Reading::Now:
      return constant_node(to_text(clock.utc) + "+00", "TIMESTAMP WITH TIME ZONE");
    case Reading::LocalNow:  // a plain literal would be taken for an instant
      return cast_node(constant_node(to_text(clock.local), "VARCHAR"), "TIMESTAMP");
    case Reading::Time:
      return constant_node(to_text(clock.utc).substr(11) + "+00", "TIME WITH TIME ZONE");
    case Reading::LocalTime:
      return constant_node(to_text(clock.local).substr(11), "TIME");
  }
  return {};
}

}  // namespace

ClockUse clock_use(const Json& node) {
  const auto reading = reading_of(node);
  if (!reading) return ClockUse::None;
  return reading == Reading::Date || reading == Reading::Midnight ? ClockUse::Date : ClockUse::Instant;
}

void substitute_clock(Json& tree, const Clock& clock) {
  for_each_object(tree, [&](Json& node) {
    const auto reading = reading_of(node);
    if (!reading) return;
    Json value = value_node(*reading, clock);
    if (!has(node, "children") || node["children"].empty()) {
      replace(node, std::move(value));
    } else if (reading == Reading::Midnight) {
      node["children"] = Json::array({value, node["children"][0]});
    } else {
      node["function_name"] = "-";
      node["is_operator"] = true;
      node["children"] = Json::array({value, cast_node(node["children"][0], "INTERVAL")});
    }
  });
}

std::string clock_reading(const ParsedQuery& query, const Clock& clock) {
  if (query.clock == ClockUse::None) return {};
  return query.clock == ClockUse::Date ? date_text(clock) : to_text(clock.utc) + " " + to_text(clock.local);
}

}  // namespace granary::plan
