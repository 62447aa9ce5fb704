#include "runtime/cluster.hpp"

#include "base/temporary_folder.hpp"
#include "clients/timeout.hpp"
#include "runtime/landing_zone.hpp"
#include "runtime/storage.hpp"

namespace granary::runtime {
namespace {

using namespace std::chrono_literals;

// With pauses that double from the protocol's 100 ms, a coordinator may be away for six seconds.
constexpr int usual_retries = 6;

std::chrono::seconds in_seconds(const Duration& duration) {
  return std::chrono::ceil<std::chrono::seconds>(Instant() - (Instant() - duration));
}

Url address_of(const project::Cluster& cluster) {
  const Text& written = cluster.server.url;
  std::optional<Url> url = Url::parse(written.value);
  if (!url || !url->is_http())
    throw invalid(written.where, "this `url` is not a web address", "write it like https://trino.example.com:8443");
  if (!cluster.user.empty()) url->user = cluster.user;
  if (!cluster.password.empty()) url->password = cluster.password;
  // A token names its own user.
  if (url->user.empty() && cluster.token.empty()) url->user = "granary";
  const bool is_private = url->scheme == "https" || contains({"localhost", "127.0.0.1", "[::1]"}, url->host);
  if (!is_private && (!url->password.empty() || !cluster.token.empty()))
    throw invalid(written.where, "a password or a token would be sent without TLS",
                  "give the coordinator's https:// address");
  return *url;
}

}  // namespace

engine::TrinoOptions trino_options(const project::Project& project) {
  const project::Cluster& cluster = project.cluster.value();
  engine::DuckDbOptions local = engine_options(project);
  const auto spill = std::make_shared<TemporaryFolder>();
  local.spill_folder = spill->path() / "spill";
  Url url = address_of(cluster);
  return {
      .url = std::move(url),
      .token = std::string(trim(cluster.token)),
      .patience = {clients::timeout_of(cluster.server, 1min), cluster.server.retries.value_or(usual_retries), 100ms},
      .time_limit = in_seconds(cluster.time_limit),
      .keep_snapshots = in_seconds(cluster.keep_snapshots),
      .catalog = cluster.catalog,
      .staging_catalog = cluster.staging_catalog,
      .prefix = cluster.prefix,
      .landing = landing_of(cluster),
      .local = std::move(local),
      .spill = spill};
}

}  // namespace granary::runtime
