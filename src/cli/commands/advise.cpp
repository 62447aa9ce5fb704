#include "analysis/advise.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace granary::cli {
namespace {

using analysis::Advice;
using analysis::Cost;
using analysis::Option;

// With no exponent, and no fraction unless it has one.
std::string number(double value) {
  std::string text = fmt("{:.9f}", value);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// 5,354,308
std::string grouped(double value) {
  std::string text = fmt("{:.0f}", value);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(text.begin() + at, ',');
  return text;
}

std::optional<double> share_of(const Cost& cost, const Advice& advice) {
  return advice.direct.rows > 0 ? std::optional(cost.rows / advice.direct.rows) : std::nullopt;
}

engine::Cell percent(const Cost& cost, const Advice& advice) {
  return share_of(cost, advice).transform([](double share) { return fmt("{:.1f}%", 100 * share); });
}

std::string style_of(const Option& option) {
  return option.is_incremental ? "incremental" : "full";
}

json::Members with_cost(json::Members members, const Cost& cost, const Advice& advice) {
  members.insert(members.end(), {{"queries_per_day", number(cost.queries)},
                                 {"rows_per_day", number(cost.rows)},
                                 {"share", share_of(cost, advice).transform(number).value_or("null")}});
  return members;
}

json::Members with_ties(json::Members members, const analysis::Ties& ties) {
  members.insert(members.end(),
                 {{"connections", std::to_string(ties.connections)}, {"owners", json::strings(ties.owners)}});
  return members;
}

std::string to_json(const Option& option, const Advice& advice) {
  const json::Members members{{"period", json::string(option.period)},
                              {"period_hours", number(option.period_hours)},
                              {"dimensions", json::string(style_of(option))},
                              {"lag_hours", number(option.lag_hours)},
                              {"in_warehouse", json::strings(option.in_warehouse)},
                              {"live", json::strings(option.live)},
                              {"stale", json::strings(option.stale)}};
  return json::object(with_ties(with_cost(members, option.cost, advice), option.ties));
}

std::string to_json(const Advice& advice) {
  Names reports;
  Names options;
  Names settings;
  Names unserved;
  for (const auto& [name, cost] : advice.reports)
    reports.push_back(json::object(with_cost({{"name", json::string(name)}}, cost, advice)));
  for (const Option& option : advice.options) options.push_back(to_json(option, advice));
  for (const auto& [name, setting] : advice.settings)
    settings.push_back(json::object({{"name", json::string(name)}, {"setting", json::string(setting)}}));
  for (const auto& [report, tables] : advice.unserved)
    unserved.push_back(json::object({{"report", json::string(report)}, {"tables", json::strings(tables)}}));
  return json::object({{"direct", json::object(with_ties(with_cost({}, advice.direct, advice), advice.ties))},
                       {"reports", json::array(reports)},
                       {"warehouse", json::object(with_ties({}, advice.warehouse_ties))},
                       {"cycle_seconds", number(advice.cycle_seconds)},
                       {"options", json::array(options)},
                       {"best", options[advice.best]},
                       {"settings", json::array(settings)},
                       {"needs_log", json::array(unserved)}});
}

Table option_rows(const Advice& advice) {
  Table table{{number_column("period_hours"), text_column("dimensions"), number_column("lag_hours"),
               number_column("queries_per_day"), number_column("rows_per_day"), number_column("share"),
               text_column("live")}};
  for (const Option& option : advice.options) {
    table.rows.push_back({number(option.period_hours), style_of(option), number(option.lag_hours),
                          number(option.cost.queries), number(option.cost.rows),
                          share_of(option.cost, advice).transform(number), null_if_empty(join(option.live, " "))});
  }
  return table;
}

void print_costs(const Advice& advice) {
  Table table{{text_column("period"), text_column("dimensions"), number_column("queries a day"),
               number_column("rows a day"), number_column("share"), text_column("stay live")}};
  table.rows.push_back({"no warehouse", std::nullopt, grouped(advice.direct.queries), grouped(advice.direct.rows),
                        percent(advice.direct, advice), advice.reports.empty() ? "" : "all"});
  for (const Option& option : advice.options) {
    table.rows.push_back({option.period, style_of(option), grouped(option.cost.queries), grouped(option.cost.rows),
                          percent(option.cost, advice), join(option.live)});
  }
  print_table(table, Format::Table);
}

void say(const std::string& text) {
  print_line(printable(text, "\n"));
}

void print_findings(const Advice& advice) {
  const Option& best = advice.options[advice.best];
  if (advice.direct.rows > 0) {
    const auto& [name, cost] = advice.reports.front();
    say(fmt("\nWith no warehouse, {} causes the most load: {} of the rows.", name, *percent(cost, advice)));
  } else {
    say("\nNo report reads rows with a `live` query, so there is no cost without a warehouse to compare with.");
  }
  say(fmt("The best option is every {} with {} dimensions: {} rows a day. A cycle takes about {:.1f}s.", best.period,
          style_of(best), grouped(best.cost.rows), advice.cycle_seconds));
  if (advice.direct.rows > 0 && best.cost.rows > advice.direct.rows)
    say("That is more than the reports would read by themselves.");
  if (!best.live.empty()) say(fmt("Still live: {}.", join(best.live)));
  if (!best.stale.empty()) say(fmt("Too stale at that period, and with no `live` query: {}.", join(best.stale)));
  print_line("");
  const auto row = [](const char* who, const analysis::Ties& ties) -> engine::Row {
    return {who, std::to_string(ties.connections), std::to_string(ties.owners.size())};
  };
  print_table({{text_column("who reads the sources"), number_column("connections"), number_column("owners")},
               {row("reports, with no warehouse", advice.ties), row("reports, with the warehouse", best.ties),
                row("the warehouse", advice.warehouse_ties)}},
              Format::Table);
}

void print_settings(const Advice& advice) {
  say(advice.settings.empty() ? "\nThe project has the settings for that already." : "\nTo put that into effect, set:");
  for (const auto& [name, setting] : advice.settings) say(fmt("  `{}` on {}", setting, name));
  const auto is_extract = [](const analysis::Recommendation& one) { return one.setting.starts_with("extract"); };
  if (std::ranges::any_of(advice.settings, is_extract))
    say("Such an extract sees only the deletes that `delete_when` marks, and `changes` wants files of changed rows.");
  for (const auto& [report, tables] : advice.unserved)
    say(fmt("\nNo period is fresh enough for {}. To serve it, use `extract: log` on {}.", report, join(tables)));
}

int advise(const Arguments& arguments) {
  const Session session(arguments);
  const Advice advice = analysis::advise(
      session.context(), arguments.has("--periods") ? arguments.all("--periods") : Names{"24h,12h,3h,1h"});
  if (arguments.has("--json")) {
    print_line(to_json(advice));
  } else if (session.format() != Format::Table) {
    print_table(option_rows(advice), session.format());
  } else {
    print_costs(advice);
    print_findings(advice);
    print_settings(advice);
  }
  return 0;
}

}  // namespace

Command advise_command() {
  return {"advise",
          "Show what each refresh period would cost the sources",
          with_output_parameters(
              {{"--periods", Arity::Many, "The periods to price (default: 24h,12h,3h,1h)", "DURATIONS"}}),
          {"granary advise", "granary advise --periods 6h,1h,15m --json"},
          advise};
}

}  // namespace granary::cli
