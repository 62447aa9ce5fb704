#include "api/routes.hpp"

#include "analysis/attribute.hpp"
#include "analysis/report.hpp"
#include "api/advise.hpp"
#include "api/answers.hpp"
#include "api/explain.hpp"
#include "api/impact.hpp"
#include "api/request.hpp"
#include "api/status.hpp"
#include "base/json.hpp"
#include "sql/print.hpp"

namespace granary::api {
namespace {

using runtime::Context;

std::string status(const Context& context, const Parameters& /*parameters*/) {
  return to_json(operations::status(context), context.clock);
}

std::string impact(const Context& context, const Parameters& parameters) {
  return to_json(analysis::impact(context, required(parameters, "column")));
}

std::string explain(const Context& context, const Parameters& parameters) {
  return to_json(operations::explain(context, required(parameters, "table")));
}

std::string advise(const Context& context, const Parameters& parameters) {
  return to_json(analysis::advise(context, {given(parameters, "periods").value_or(usual_periods)}));
}

// `only.customer.city=Oslo` stands in for --where, so that all of the predicate's text is quoted here.
std::optional<std::string> filter_of(const Parameters& parameters) {
  const std::string prefix = "only.";
  std::map<std::string, Names> wanted;
  for (const auto& [name, value] : parameters) {
    if (!name.starts_with(prefix)) continue;
    Names path = analysis::read_attribute({name.substr(prefix.size())}).path;
    for (std::string& part : path) part = sql::quote_name(part);
    wanted[join(path, ".")].push_back(sql::to_duckdb(sql::text(value)));
  }
  Names conditions;
  for (const auto& [attribute, values] : wanted) conditions.push_back(fmt("{} IN ({})", attribute, join(values)));
  return conditions.empty() ? std::nullopt : std::optional(join(conditions, " AND "));
}

std::string report(const Context& context, const Parameters& parameters) {
  const analysis::Request request{
      {required(parameters, "measures")}, all_given(parameters, "by"), filter_of(parameters)};
  return json::object({{"sql", json::string(analysis::measures_query(context, request))}});
}

}  // namespace

std::vector<Route> routes() {
  return {{"/api/status", status},     {"/api/graph", graph},           {"/api/runs", runs},
          {"/api/activity", activity}, {"/api/quarantine", quarantine}, {"/api/impact", impact},
          {"/api/explain", explain},   {"/api/advise", advise},         {"/api/report", report},
          {"/api/members", members},   {"/api/member", member},         {"/api/facts", facts}};
}

}  // namespace granary::api
