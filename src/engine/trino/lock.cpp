#include "engine/trino/lock.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <condition_variable>
#include <fstream>

#include "engine/trino/catalog.hpp"
#include "sql/trino/types.hpp"

namespace granary::engine::trino {
namespace {

using sql::trino::quoted_text;

constexpr std::chrono::seconds lease{120};
constexpr std::chrono::seconds renewal_period{30};

// By the cluster's clock, so that those of two writers needn't agree.
const std::string now = "CAST(current_timestamp AS timestamp(6))";

std::string end_of_lease() {
  return fmt("expires = {} + INTERVAL '{}' SECOND", now, lease.count());
}

// The same for just those processes that see each other's abstract sockets.
std::string this_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const std::string network = std::filesystem::read_symlink("/proc/self/ns/net", error);
  return boot.empty() || error ? "" : digest(boot + network);
}

// A name that the kernel frees when its holder ends, however it does. None if it is taken.
Descriptor claim(const std::string& owner) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = "granary-writer-" + digest(owner);
  std::ranges::copy(name, std::next(std::begin(address.sun_path)));
  return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? std::move(socket)
                                                                                              : Descriptor();
}

std::string this_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt("process {} on {}", getpid(), host.data());
}

Error in_use(const std::string& holder) {
  return {Failure::InUse, fmt("the warehouse on Trino is in use by {}", holder),
          fmt("wait for it to end, or stop it; if it has crashed, its lock ends within {} s", lease.count())};
}

}  // namespace

Lock::Lock(const TrinoOptions& options, std::string owner)
    : options_(options),
      owner_(std::move(owner)),
      table_(own_table(options, lock_table)),
      client_(options, "granary"),
      presence_(claim(owner_)) {
  // A try also fails when it meets the last update of a run that was killed, and the next look tells that.
  constexpr int most_tries = 3;
  for (int tries = 1; !try_to_take(); ++tries) {
    if (tries == most_tries) throw in_use("another process");
  }
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew(stop); });
}

bool Lock::try_to_take() {
  const Row held = look();
  const std::string machine = presence_ ? this_machine() : "";
  was_taken_over_ = held[0].has_value();
  const bool is_gone = was_taken_over_ && !machine.empty() && held[2] == machine && claim(*held[0]);
  if (was_taken_over_ && !is_gone && held[3] != "true") throw in_use(held[1].value_or(""));
  const std::string unchanged = !was_taken_over_
                                    ? "owner IS NULL"
                                    : fmt("owner = {} AND ({} OR expires < {})", quoted_text(*held[0]), is_gone, now);
  return update(fmt("owner = '{}', holder = {}, machine = '{}', {}", owner_, quoted_text(this_process()), machine,
                    end_of_lease()),
                unchanged);
}

Lock::~Lock() {
  renewer_ = {};
  client_.take_leave();
  try {
    update(is_in_order_ ? "owner = NULL" : "expires = TIMESTAMP '1970-01-01 00:00:00'", fmt("owner = '{}'", owner_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): then it expires
  }
}

std::string Lock::condition() const {
  return fmt("EXISTS (SELECT 1 FROM {} WHERE owner = '{}')", table_, owner_);
}

// Its owner, holder and machine, and whether it has expired.
Row Lock::look() {
  const std::string select = fmt("SELECT owner, holder, machine, expires < {} FROM {}", now, table_);
  try {
    return client_.read(select).at(0);
  } catch (const StatementError& error) {
    if (!error.is_about_missing_table()) throw;
  }
  try {
    client_.run("CREATE SCHEMA IF NOT EXISTS " + own_schema(options_));
    client_.run(fmt(
        "CREATE TABLE IF NOT EXISTS {} (owner, holder, machine, expires) AS SELECT CAST(NULL AS varchar), '', '', {}",
        table_, now));
  } catch (const StatementError& error) {
    if (!error.name.ends_with("ALREADY_EXISTS") && error.name != "ICEBERG_COMMIT_ERROR") throw;  // another was first
  }
  return client_.read(select).at(0);
}

// False if the condition doesn't hold, or another's update came first.
bool Lock::update(const std::string& assignments, const std::string& where) {
  try {
    return client_.run(fmt("UPDATE {} SET {} WHERE {}", table_, assignments, where)) == 1;
  } catch (const StatementError& error) {
    if (error.name != "ICEBERG_COMMIT_ERROR" && error.name != "TRANSACTION_CONFLICT") throw;
    return false;
  }
}

void Lock::renew(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock alone(mutex_);
  while (!stopped.wait_for(alone, stop, renewal_period, [&] { return stop.stop_requested(); })) {
    try {
      update(end_of_lease(), fmt("owner = '{}'", owner_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next try is in time
    }
  }
}

}  // namespace granary::engine::trino
