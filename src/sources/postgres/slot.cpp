#include "sources/postgres/slot.hpp"

#include "base/interrupt.hpp"
#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

constexpr int oldest_version = 13;  // for publish_via_partition_root

std::string writing(const std::string& statement) {
  return fmt("BEGIN READ WRITE; {}; COMMIT", statement);
}

constexpr int first_to_publish_generated = 18;

}  // namespace

void Slot::require_logical_decoding() {
  if (session_.version() < oldest_version) {
    throw failed(fmt("`extract: log` needs PostgreSQL {} or later", oldest_version), "use `extract: watermark`");
  }
  const Names server = session_.run("SELECT current_setting('wal_level'), pg_is_in_recovery()").at(0);
  if (server[1] == "t") throw failed("`extract: log` can't read a standby", "point `url` at the primary server");
  if (server[0] == "logical") return;
  throw failed(fmt("`extract: log` needs wal_level = logical, and the server has {}", server[0]),
               "as a superuser, run ALTER SYSTEM SET wal_level = logical, and restart the server");
}

void Slot::require_identity(const Relation& table, const Names& key) {
  Names quoted;
  for (const std::string& name : key) quoted.push_back(session_.quote(name));
  const Rows family = session_.run(fmt(
      "SELECT oid::regclass, relkind = 'r' AND relpersistence = 'p' AND NOT EXISTS (SELECT FROM pg_inherits WHERE "
      "inhparent = c.oid), relreplident = 'f' OR ({} AND ARRAY[{}]::name[] <@ ARRAY(SELECT attname FROM pg_index, "
      "pg_attribute WHERE indexrelid = pg_get_replica_identity_index(c.oid) AND indimmediate AND attrelid = c.oid AND "
      "attnum = ANY (indkey[:indnkeyatts - 1]))) FROM pg_class c WHERE oid IN ({}) AND relkind <> 'p' ORDER BY 1",
      !key.empty(), join(quoted), family_of(table)));
  // There, a full identity with a column that isn't published blocks updates too.
  const auto blocks = [&] {
    return session_.run(
        fmt("SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attgenerated = 'v' "
            "AND NOT attisdropped AND relreplident = 'f' AND c.oid IN ({})",
            family_of(table)));
  };
  if (const Rows columns = session_.version() < first_to_publish_generated ? Rows() : blocks(); !columns.empty()) {
    throw failed(fmt("to publish {} would block its updates, as its replica identity has the virtual column '{}'",
                     table.name, columns[0][0]),
                 fmt("give it a primary key, and run: ALTER TABLE {} REPLICA IDENTITY DEFAULT;", table.name));
  }
  Names mends;
  for (const Names& row : family) {
    if (row[1] == "f") {
      throw failed(
          fmt("the log has no whole record of {}: it is a view, or is foreign, unlogged or inherited from", row[0]),
          "collect the tables beneath it, or use `extract: watermark` or `full`");
    }
    if (row[2] == "f") mends.push_back(fmt("ALTER TABLE {} REPLICA IDENTITY FULL;", row[0]));
  }
  if (mends.empty()) return;
  throw failed(fmt("{} has no replica identity{}, so the log can't say which row was updated or deleted", table.name,
                   key.empty() ? "" : " that holds " + join(key)),
               "give it a primary key, or as its owner run: " + join(mends, " "));
}

void Slot::alter_publication(const std::string& statement, const Relation& table) {
  try {
    session_.run(writing(statement));
  } catch (const Refusal& refusal) {
    session_.run("ROLLBACK");
    if (refusal.code() != insufficient_privilege) throw;
    throw failed(refusal.cause(), fmt("as a superuser, or as the owner of {} with CREATE on the database, run: {};",
                                      table.name, statement));
  }
}

void Slot::publish(const Relation& table, const Names& key, Position& position) {
  require_identity(table, key);
  const std::string name = sql::quote_name(name_);
  const std::string options =
      std::string("publish_via_partition_root = true") +
      (session_.version() < first_to_publish_generated ? "" : ", publish_generated_columns = stored");
  // As JSON, a row also answers for columns that older servers lack.
  const auto look = [&] {
    return session_.run(
        fmt("SELECT p.oid || ' ' || p.xmin, r.oid, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND "
            "pubviaroot AND "
            "coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's', {0} IN (SELECT relid FROM "
            "pg_get_publication_tables(pubname::text)), "
            "coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') NOTNULL FROM pg_publication p "
            "LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = {0} WHERE pubname = {1}",
            table.id, session_.quote(name_)));
  };
  Rows found = look();
  if (found.empty()) {
    alter_publication(fmt("CREATE PUBLICATION {} FOR TABLE {} WITH ({})", name, table.name, options), table);
    found = look();
  }
  if (found.at(0)[2] == "f") {
    alter_publication(fmt("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate', {})", name, options),
                      table);
    found = look();
  }
  if (found.at(0)[3] == "f" && found[0][1].empty()) {
    alter_publication(fmt("ALTER PUBLICATION {} ADD TABLE {}", name, table.name), table);
    found = look();
  }
  if (found.at(0)[3] == "f") {
    throw failed(fmt("the changes of {} are published as those of the table that it is a partition of", table.name),
                 "read that table, and filter it in a model");
  }
  if (found[0][4] == "t") {
    throw failed(
        fmt("the publication {} leaves out rows or columns of {}", name_, table.name),
        fmt("run: ALTER PUBLICATION {0} DROP TABLE {1}; ALTER PUBLICATION {0} ADD TABLE {1};", name, table.name));
  }
  position.table = table.id;
  position.publication = found[0][0];
  position.membership = found[0][1];
  // A partition is attached, dropped or truncated in silence, and a label of an enumeration is renamed so.
  position.shape = digest(
      session_
          .run(fmt(
              "SELECT concat((SELECT array_agg((attnum, attname, atttypid, atttypmod, xmin) ORDER BY attnum) FROM "
              "pg_attribute WHERE attrelid = {0} AND attnum > 0), (SELECT array_agg((oid, relreplident, CASE WHEN oid "
              "<> "
              "{0} THEN relfilenode END) ORDER BY oid) FROM pg_class WHERE oid IN ({1})), (SELECT array_agg(enumlabel "
              "ORDER BY e.oid) FROM pg_enum e WHERE enumtypid IN (SELECT unnest(ARRAY[t.oid, typelem, typbasetype]) "
              "FROM "
              "pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = {0})))",
              table.id, family_of(table)))
          .at(0)[0]);
}

void Slot::require_unused(const std::vector<uint32_t>& tables) {
  Names ids{"0"};
  for (const uint32_t id : tables) ids.push_back(std::to_string(id));
  const Rows foreign =
      session_.run(fmt("SELECT FROM pg_replication_slots LEFT JOIN pg_publication ON pubname = slot_name WHERE "
                       "slot_name = {} AND (pubname ISNULL "
                       "OR EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) WHERE relid NOT IN ({})))",
                       session_.quote(name_), join(ids)));
  if (foreign.empty()) return;
  throw failed(fmt("the replication slot {} exists, and was not made for these tables", name_),
               "give `slot` another name, or drop that one with pg_drop_replication_slot()");
}

void Slot::unpublish(uint32_t table) {
  for (const Names& row :
       session_.run(fmt("SELECT prrelid::regclass FROM pg_publication p JOIN pg_publication_rel ON "
                        "prpubid = p.oid WHERE pubname = {} AND prrelid = {} AND pg_has_role(pubowner, 'USAGE')",
                        session_.quote(name_), table))) {
    session_.run(writing(fmt("ALTER PUBLICATION {} DROP TABLE {}", sql::quote_name(name_), row[0])));
  }
}

std::optional<Lsn> Slot::confirmed() {
  const Rows found = session_.run(
      fmt("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = {} AND plugin = "
          "'pgoutput' AND database = current_database() AND wal_status <> 'lost' AND confirmed_flush_lsn NOTNULL",
          session_.quote(name_)));
  return found.empty() ? std::nullopt : std::optional(lsn_from_text(found[0][0]));
}

std::optional<int64_t> Slot::retained_bytes() {
  const Rows found =
      session_.run(fmt("SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots WHERE slot_name = {} AND "
                       "restart_lsn NOTNULL",
                       session_.quote(name_)));
  return found.empty() ? std::nullopt : std::optional<int64_t>(std::stoll(found[0][0]));
}

Lsn Slot::create() {
  drop();
  await_open_transactions();  // the server would wait for them too, but not name them
  try {
    return lsn_from_text(
        session_.run(fmt("SELECT lsn FROM pg_create_logical_replication_slot({}, 'pgoutput')", session_.quote(name_)))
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
    session_.run(fmt("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = {}",
                     session_.quote(name_)));
  });
}

// One that an administrator made stays. It holds nothing back.
void Slot::drop_publication() {
  if (session_
          .run(fmt("SELECT FROM pg_publication WHERE pubname = {} AND pg_has_role(pubowner, 'USAGE')",
                   session_.quote(name_)))
          .empty())
    return;
  session_.run(writing("DROP PUBLICATION " + sql::quote_name(name_)));
}

void Slot::await_open_transactions() {
  const std::string writers = "FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted";
  const std::string ids = session_.run("SELECT array_agg(transactionid) " + writers).at(0)[0];
  if (ids.empty()) return;
  Rows open;
  const auto have_ended = [&] {
    open = session_.run(fmt("SELECT coalesce(pid::text, 'none, as it is prepared') {} AND transactionid = ANY ({})",
                            writers, session_.quote(ids)));
    return open.empty();
  };
  if (wait_until(session_.patience(), have_ended)) return;
  throw failed(
      fmt("the log can't be started while an older transaction is open on the server (process id {})", open[0][0]),
      "let it end and run again, or give the source a longer `timeout`");
}

void Slot::start(Session& stream, Lsn from) {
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
  if (wait_until(std::min(longest, session_.patience()), succeeds)) return;
  throw failed(cause, "stop that reader; if it is another warehouse, give each of them a `slot` of its own");
}

}  // namespace granary::sources::postgres
