#include "sources/postgres/slot.hpp"

#include "base/interrupt.hpp"
#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

constexpr int oldest_version = 13;  // for publish_via_partition_root

}  // namespace

void Slot::require_logical_decoding() {
  if (connection_.version() < oldest_version) {
    throw failed(fmt("`extract: log` needs PostgreSQL {} or later", oldest_version), "use `extract: watermark`");
  }
  const Names server = connection_.look_up("SELECT current_setting('wal_level'), pg_is_in_recovery()").at(0);
  if (server[1] == "t") throw failed("`extract: log` can't read a standby", "point `url` at the primary server");
  if (server[0] == "logical") return;
  throw failed(fmt("`extract: log` needs wal_level = logical, and the server has {}", server[0]),
               "as a superuser, run ALTER SYSTEM SET wal_level = logical, and restart the server");
}

void Slot::require_unused(const std::vector<uint32_t>& tables) {
  Names ids{"0"};
  for (const uint32_t id : tables) ids.push_back(std::to_string(id));
  const Rows foreign = connection_.run(fmt(
      "SELECT FROM pg_replication_slots LEFT JOIN pg_publication ON pubname = slot_name WHERE "
      "slot_name = {} AND (pubname ISNULL "
      "OR EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) WHERE NOT EXISTS "
      "(SELECT FROM unnest(ARRAY[{}]::oid[]) id WHERE id = relid OR id IN (SELECT pg_partition_ancestors(relid)))))",
      connection_.quote(name_), join(ids)));
  if (foreign.empty()) return;
  throw failed(fmt("the replication slot {} exists, and was not made for these tables", name_),
               "give `slot` another name, or drop that one with pg_drop_replication_slot()");
}

std::optional<Lsn> Slot::confirmed() {
  const Rows found = connection_.look_up(
      fmt("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = {} AND plugin = "
          "'pgoutput' AND database = current_database() AND wal_status <> 'lost' AND confirmed_flush_lsn NOTNULL",
          connection_.quote(name_)));
  return found.empty() ? std::nullopt : std::optional(lsn_from_text(found[0][0]));
}

std::optional<int64_t> Slot::retained_bytes() {
  const Rows found = connection_.run(
      fmt("SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots WHERE slot_name = {} AND "
          "restart_lsn NOTNULL",
          connection_.quote(name_)));
  return found.empty() ? std::nullopt : std::optional<int64_t>(std::stoll(found[0][0]));
}

Lsn Slot::create() {
  drop();
  await_open_transactions();  // the server would wait for them too, but not name them
  try {
    return lsn_from_text(
        connection_
            .run(fmt("SELECT lsn FROM pg_create_logical_replication_slot({}, 'pgoutput')", connection_.quote(name_)))
            .at(0)[0]);
  } catch (const Refusal& refusal) {
    const std::string configuration_limit_exceeded = "53400";
    if (refusal.code() != configuration_limit_exceeded) throw;
    throw failed(refusal.cause(),
                 "drop a slot that is not needed, or raise max_replication_slots and restart the server");
  }
}

void Slot::drop() {
  when_free([&] {
    connection_.run(fmt("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {}",
                        connection_.quote(name_)));
  });
}

void Slot::await_open_transactions() {
  const std::string writers = "FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted";
  const std::string ids = connection_.run("SELECT array_agg(transactionid) " + writers).at(0)[0];
  if (ids.empty()) return;
  Rows open;
  const auto have_ended = [&] {
    open = connection_.run(fmt("SELECT coalesce(pid::text, 'none, as it is prepared') {} AND transactionid = ANY ({})",
                               writers, connection_.quote(ids)));
    return open.empty();
  };
  if (wait_until(connection_.patience(), have_ended)) return;
  throw failed(
      fmt("the log can't be started while an older transaction is open on the server (process id {})", open[0][0]),
      "let it end and run again, or give the source a longer `timeout`");
}

void Slot::start(Connection& stream, Lsn from) {
  when_free([&] {
    stream.start_stream(fmt("START_REPLICATION SLOT {0} LOGICAL {1} (proto_version '1', publication_names '{0}')",
                            sql::quote_name(name_), lsn_text(from)));
  });
}

void Slot::when_free(const std::function<void()>& use) {
  constexpr std::chrono::milliseconds longest{10000};
  std::string cause;
  const auto succeeds = [&] {
    try {
      use();
      return true;
    } catch (const Refusal& refusal) {
      if (refusal.code() != object_in_use) throw;
      cause = refusal.cause();
      return false;
    }
  };
  if (wait_until(std::min(longest, connection_.patience()), succeeds)) return;
  throw failed(cause, "stop that reader; if it is another warehouse, give each of them a `slot` of its own");
}

}  // namespace granary::sources::postgres
