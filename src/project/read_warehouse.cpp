#include "project/read_warehouse.hpp"

#include "project/read_file_settings.hpp"
#include "project/variables.hpp"

namespace granary::project {
namespace {

namespace fs = std::filesystem;

constexpr const char* overriding_variable = "GRANARY_WAREHOUSE";

Text expanded(const Text& setting) {
  std::vector<Text> unset;
  const Text value = expand_variables(setting, unset);
  refuse_unset(unset);
  return value;
}

fs::path file_of(const Text& setting, const fs::path& folder) {
  const fs::path file = (folder / expanded(setting).value).lexically_normal();
  if (fs::is_directory(file)) {
    throw invalid(setting.where, fmt("the warehouse {} is a folder", file.string()),
                  "name a file, such as warehouse.duckdb");
  }
  return file;
}

std::string plain_name(const Text& name, std::string_view allowed = "") {
  const std::string lowered = lower(name.value);
  if (lowered.find_first_not_of(fmt("abcdefghijklmnopqrstuvwxyz0123456789_{}", allowed)) != std::string::npos)
    throw invalid(name.where, fmt("'{}' can't be part of a name in Trino", name.value), "use letters, digits and _");
  return lowered;
}

std::string prefix_of(Text prefix, const fs::path& folder) {
  constexpr std::string_view placeholder = "{project}";
  if (const size_t at = prefix.value.find(placeholder); at != std::string::npos)
    prefix.value.replace(at, placeholder.size(), digest(folder.string()));
  const std::string name = plain_name(prefix);
  return name.empty() || name.ends_with('_') ? name : name + "_";
}

std::string landing_of(const Text& landing, const fs::path& folder) {
  std::string place =
      landing.value.starts_with("file://") ? landing.value.substr(landing.value.find("//") + 2) : landing.value;
  const bool is_bucket = place.starts_with(s3_scheme) &&
                         place.find_first_of("*?[@:", s3_scheme.size()) == std::string::npos &&
                         place.find('/', s3_scheme.size()) > s3_scheme.size() && place != s3_scheme;
  if (trim(place).empty() || (place.contains("://") && !is_bucket)) {
    throw invalid(landing.where, "`landing` is neither a folder nor a place in a bucket",
                  "write it like s3://bucket/landing, or as a folder that every node of the cluster has");
  }
  if (!is_bucket) place = (folder / place).lexically_normal();
  return place.substr(0, place.find_last_not_of('/') + 1);
}

Cluster cluster_of(const Setting& setting, const fs::path& folder) {
  setting.unchecked().require("engine", "add 'engine: trino', or name a DuckDB file").choice({"trino"});
  const Settings settings = setting.settings(
      "a warehouse on Trino", {"engine", "url", "catalog", "staging_catalog", "landing", "prefix", "user", "password",
                               "token", "time_limit", "keep_snapshots", "timeout", "retries", "s3"});
  const auto required = [&](std::string_view key, const std::string& mend) {
    return expanded(settings.require(key, mend).text());
  };
  const auto optional = [&](std::string_view key) { return expanded(settings.text(key).value_or(Text())); };
  Cluster cluster;
  cluster.server.name = setting.key();
  cluster.server.url = required("url", "give the coordinator's address, such as https://trino.example.com:8443");
  cluster.catalog = plain_name(required("catalog", "name the cluster's Iceberg catalog"), "-");
  cluster.staging_catalog =
      plain_name(required("staging_catalog", "name its Hive catalog, which reads `landing`"), "-");
  cluster.landing = landing_of(required("landing", "name a place that both Granary and the cluster reach"), folder);
  cluster.prefix = prefix_of(optional("prefix"), folder);
  cluster.user = optional("user").value;
  cluster.password = optional("password").value;
  cluster.token = optional("token").value;
  if (!cluster.password.empty()) settings.refuse({"token"}, "a warehouse with a `password`", "keep one of the two");
  if (!cluster.landing.starts_with(s3_scheme)) settings.refuse({"s3"}, "a `landing` that is not on s3://");
  if (const Setting* limit = settings.find("time_limit")) cluster.time_limit = limit->period();
  if (const Setting* keep = settings.find("keep_snapshots")) cluster.keep_snapshots = keep->period();
  std::vector<Text> unset;
  read_server_settings(settings, cluster.server, unset);
  refuse_unset(unset);
  return cluster;
}

Cluster overriding_cluster(const std::string& text, const fs::path& folder) {
  const auto file = std::make_shared<const SourceFile>(overriding_variable, text);
  const yaml::NodePtr root = yaml::parse(file);
  return cluster_of(Setting({{"warehouse", {file, 0}}, root}), folder);
}

}  // namespace

void read_warehouse(const Settings& settings, Project& project) {
  const Setting* own = settings.find("warehouse");
  const bool names_cluster = own != nullptr && own->is_mapping();
  project.warehouse = file_of(own == nullptr || names_cluster ? Text{"warehouse.duckdb"} : own->text(), project.folder);
  const char* variable = std::getenv(overriding_variable);
  const std::string overriding(trim(variable == nullptr ? "" : variable));
  if (overriding.starts_with('{') || overriding.contains(": ")) {
    project.cluster = overriding_cluster(overriding, project.folder);
  } else if (!overriding.empty()) {
    project.warehouse = file_of({overriding}, project.folder);
  } else if (names_cluster) {
    project.cluster = cluster_of(*own, project.folder);
  }
}

}  // namespace granary::project
