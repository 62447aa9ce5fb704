#include "clients/mysql/address.hpp"

#include <algorithm>

#include "clients/http/url.hpp"

namespace granary::clients::mysql {
namespace {

constexpr unsigned usual_port = 3306;

}  // namespace

Address Address::of(const project::Source& source, const std::filesystem::path& folder) {
  const auto wrong = [&](const std::string& cause, const std::string& mend) {
    return failed(fmt("{}: the `url` of {} {}", source.url.where.brief(), source.name.value, cause), mend);
  };
  const std::optional<Url> url = Url::parse(std::string(trim(source.url.value)));
  // A password that is not encoded spills into the other parts, which messages show.
  if (!url || (url->scheme != "mysql" && url->scheme != "mariadb") || url->path.size() < 2 ||
      url->text().contains('@') || source.url.value.contains('#')) {
    throw wrong("is not the address of a MySQL database",
                "write it like mysql://user:password@host:3306/database, with any @ / # or ? in the password "
                "percent-encoded");
  }
  const Names known{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket"};
  if (!std::ranges::all_of(url->query, [&](const auto& item) { return contains(known, parameter_name(item)); })) {
    throw wrong("has an unknown parameter", "it takes " + join(known));
  }
  const auto file = [&](std::string_view name) {
    return url->parameter(name).transform([&](const auto& path) { return (folder / path).string(); }).value_or("");
  };
  const Names modes{"disabled", "preferred", "required", "verify_identity"};
  const bool has_authority = url->parameter("ssl-ca").has_value();
  const std::string mode = lower(url->parameter("ssl-mode").value_or(has_authority ? "verify_identity" : "preferred"));
  if (!contains(modes, mode)) throw wrong("has an unknown ssl-mode", "choose from " + join(modes));
  if (has_authority && mode != "verify_identity") {
    throw wrong("has an ssl-ca that its ssl-mode would not use", "leave ssl-mode out, to verify the server by it");
  }
  return {.host = url->host.starts_with('[') ? url->host.substr(1, url->host.size() - 2) : url->host,
          .port = url->port.empty() ? usual_port : static_cast<unsigned>(std::stoul(url->port)),
          .socket = file("socket"),
          .user = url->user,
          .password = url->password,
          .database = percent_decoded(url->path.substr(1)),
          .tls = static_cast<Tls>(std::ranges::find(modes, mode) - modes.begin()),
          .authority_file = file("ssl-ca"),
          .certificate_file = file("ssl-cert"),
          .key_file = file("ssl-key")};
}

std::string Address::server() const {
  return socket.empty() ? fmt("{}:{}", host, port) : socket;
}

}  // namespace granary::clients::mysql
