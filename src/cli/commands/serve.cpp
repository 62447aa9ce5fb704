#include "server/serve.hpp"

#include <random>

#include "base/number.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"
#include "cli/signals.hpp"

namespace granary::cli {
namespace {

template <class Number>
std::optional<Number> number_within(std::string_view text, Number least, Number most) {
  const auto number = parse_number<Number>(text);
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

template <class Number>
Number limit_of(const Arguments& arguments, const std::string& option, Number usual, Number least) {
  if (!arguments.has(option)) return usual;
  constexpr Number most = 1'000'000'000;
  if (const auto number = number_within(arguments.get(option), least, most)) return *number;
  throw invalid({}, fmt("{} can't be '{}'", option, arguments.get(option)),
                fmt("give a number above zero, such as {}", usual));
}

void read_address(const std::string& address, server::Options& options) {
  const size_t colon = address.rfind(':');
  const auto port = number_within(std::string_view(address).substr(colon + 1), 0, 65535);
  options.host = address.substr(0, colon);
  const bool is_bracketed = options.host.starts_with('[') && options.host.ends_with(']');
  if (colon == std::string::npos || colon == 0 || !port || (options.host.contains(':') && !is_bracketed)) {
    throw invalid({}, fmt("--listen can't be '{}'", address),
                  "write it like 127.0.0.1:7480, 0.0.0.0:7480 or [::1]:7480");
  }
  if (is_bracketed) options.host = options.host.substr(1, options.host.size() - 2);
  options.port = *port;
}

std::string new_token() {
  std::random_device random("/dev/urandom");
  std::string token;
  while (token.size() < 48) token += fmt("{:08x}", random());
  return token;
}

int serve(const Arguments& arguments) {
  server::Options options{.folder = std::filesystem::absolute(arguments.get("--project", "."))};
  const std::string address = arguments.get("--listen", "127.0.0.1:7480");
  read_address(address, options);
  options.limits.time =
      std::chrono::duration<double>(limit_of(arguments, "--query-seconds", options.limits.time.count(), 0.001));
  options.limits.rows = limit_of<int64_t>(arguments, "--query-rows", options.limits.rows, 1);
  if (arguments.has("--now")) options.clock_offset = clock_of(arguments) - wall_clock();

  const char* given = std::getenv("GRANARY_TOKEN");
  const std::string own_token(trim(given != nullptr ? given : ""));
  options.token = own_token.empty() ? new_token() : own_token;

  options.on_note = [&](const std::string& line) {
    print_note(fmt("{} {}", to_text(std::chrono::floor<std::chrono::seconds>(wall_clock())), line));
  };
  options.on_listening = [&](const project::Project& project, int port) {
    print_line(fmt("Serving {} at http://{}:{}/{}", printable(canonical(project.folder).filename().string()),
                   address.substr(0, address.rfind(':')), port, own_token.empty() ? "#token=" + options.token : ""));
    flush_results();
    if (!options.host.starts_with("127.") && options.host != "::1" && options.host != "localhost")
      options.on_note("warning: the token and the data cross the network unencrypted: put a TLS proxy in front");
  };
  expect_signal();
  server::serve(options);
  return 0;
}

}  // namespace

Command serve_command() {
  return {"serve",
          "Keep the warehouse current, and serve its page and its SQL",
          {{"--listen", Arity::Optional, "The address (default: 127.0.0.1:7480); port 0 is any free one", "HOST:PORT"},
           {"--query-seconds", Arity::Optional, "The time that a query over HTTP may take (default: 30)", "N"},
           {"--query-rows", Arity::Optional, "The rows that it may give (default: 10000)", "N"}},
          {"granary serve", "granary serve --listen 127.0.0.1:8080 --query-rows 50000"},
          serve};
}

}  // namespace granary::cli
