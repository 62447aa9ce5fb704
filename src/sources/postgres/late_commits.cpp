#include "sources/postgres/late_commits.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace granary::sources::postgres {
namespace {

// A transaction locks its virtual id from its start, and its real one from its first write. Each row has one of those,
// and whether it could write to our tables: autovacuum has no user.
constexpr std::string_view locked_ids = R"(
  SELECT virtualxid, transactionid, l.pid ISNULL, CASE
    WHEN l.pid ISNULL THEN p.database = current_database()
    WHEN a.pid NOTNULL THEN a.datname IS NOT DISTINCT FROM current_database() AND a.usesysid NOTNULL
      AND a.application_name <> 'granary' AND a.pid <> pg_backend_pid() END IS NOT FALSE
  FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid) LEFT JOIN pg_prepared_xacts p ON transaction = transactionid
  WHERE locktype IN ('virtualxid', 'transactionid') AND mode = 'ExclusiveLock' AND granted)";

constexpr uint64_t half_of_all_ids = uint64_t{1} << 31U;

}  // namespace

// A bound, and who keeps it.
struct OpenTransactions::Hold {
  Names bound;  // its kind, its value and its local time; empty for none
  std::set<std::string> sessions;
  std::set<std::string> prepared;
  uint64_t unnamed_before = 0;
  bool is_for_the_ended = false;  // which ended just after the snapshot

  // These names are stored in warehouses.
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Hold, bound, sessions, prepared, unnamed_before, is_for_the_ended)

  bool has_open() const { return !sessions.empty() || !prepared.empty() || unnamed_before != 0; }
};

OpenTransactions::OpenTransactions(Connection& connection, Snapshot snapshot) : snapshot_(std::move(snapshot)) {
  uint64_t named = 0;
  const Rows locks = connection.run(std::string(locked_ids));
  // age() counts from the next id, as it was at the transaction's first call.
  const Names server =
      connection
          .run(fmt("SELECT age('{}'::xid), pg_is_in_recovery(), EXISTS (SELECT FROM pg_subscription JOIN pg_database d "
                   "ON d.oid = subdbid WHERE datname = current_database()), floor(extract(epoch FROM now()) / 3600)",
                   static_cast<uint32_t>(snapshot_.next())))
          .at(0);
  const uint64_t later = std::stoull(server[0]);
  is_standby_ = server[1] == "t";
  for (const Names& row : locks) {
    if (!row[1].empty()) {
      const auto id = static_cast<uint32_t>(std::stoul(row[1]));
      const bool is_later = id - static_cast<uint32_t>(snapshot_.next()) < later;
      if (is_later || std::ranges::contains(snapshot_.running(), id)) ++named;
    }
    if (row[3] != "t" || is_standby_) continue;
    if (row[2] == "t" && !row[1].empty()) prepared_.insert(row[1]);
    if (row[2] == "f" && !row[0].empty()) sessions_.insert(row[0]);
  }
  // A replica hears nothing of a transaction until it writes, or even commits. So one is taken to begin in every hour,
  // and to stay open through the next.
  if (is_standby_ || server[2] == "t") {
    const int64_t hour = std::stoll(server[3]);
    sessions_.insert({fmt("hour {}", hour - 1), fmt("hour {}", hour)});
  }
  const uint64_t next = snapshot_.next() + later;
  if (is_standby_ ? snapshot_.oldest() < next : named < snapshot_.running().size() + later) unnamed_before_ = next;
}

// The oldest comes first. `fresh` is for the transactions that are met for the first time.
std::vector<OpenTransactions::Hold> OpenTransactions::carried_on(const std::vector<Hold>& holds,
                                                                 const Hold& fresh) const {
  std::set<std::string> sessions = sessions_;
  std::set<std::string> prepared = prepared_;
  std::vector<Hold> next = holds;
  for (Hold& hold : next) {
    std::erase_if(hold.sessions, [&](const std::string& id) { return sessions.erase(id) == 0; });
    std::erase_if(hold.prepared, [&](const std::string& id) { return prepared.erase(id) == 0; });
    if (hold.unnamed_before <= snapshot_.oldest() || !is_standby_) hold.unnamed_before = 0;
    hold.is_for_the_ended = false;
  }
  next.push_back(fresh);
  next.back().sessions = std::move(sessions);
  // A transaction loses its session's name as it is prepared or ends, so these could be any that was open before.
  const auto oldest = [&](const auto& could_be) -> Hold& {
    return next[static_cast<size_t>(std::ranges::find_if(holds, could_be) - holds.begin())];
  };
  Hold& of_sessions = oldest([](const Hold& hold) { return !hold.sessions.empty(); });
  of_sessions.prepared.merge(prepared);
  if (unnamed_before_ && is_standby_) of_sessions.unnamed_before = *unnamed_before_;
  if (unnamed_before_ && !is_standby_) oldest(&Hold::has_open).is_for_the_ended = true;
  std::erase_if(next, [](const Hold& hold) { return !hold.has_open() && !hold.is_for_the_ended; });
  return next;
}

std::optional<LateRows> OpenTransactions::late_rows(const std::optional<Comparison>& bound, Memory& memory) const {
  std::vector<Hold> holds;
  if (bound && memory.contains("holds")) holds = nlohmann::json::parse(memory["holds"]).get<std::vector<Hold>>();
  const std::string kind = bound ? std::to_string(std::to_underlying(bound->kind)) : "";
  const Hold fresh{.bound = bound ? Names{kind, bound->value, bound->local} : Names()};
  memory["holds"] = nlohmann::json(carried_on(holds, fresh)).dump();
  const std::string last = std::exchange(memory["snapshot"], snapshot_.text());
  if (holds.empty()) return std::nullopt;
  const uint64_t oldest = Snapshot(last).oldest();
  const bool none_has_ended = oldest == snapshot_.next() || (last == snapshot_.text() && !is_standby_);
  if (none_has_ended) return std::nullopt;
  // Ids can't be compared across a restore, or once they have wrapped around.
  LateRows late{.is_recent = snapshot_.next() - oldest < half_of_all_ids / 2
                                 ? fmt("age(xmin) <= age('{}'::xid)", static_cast<uint32_t>(oldest))
                                 : "TRUE"};
  if (const Names& held = holds.front().bound; !held.empty() && held[0] == kind)
    late.bound = {bound->column, bound->kind, held[1], held[2]};
  return late;
}

}  // namespace granary::sources::postgres
