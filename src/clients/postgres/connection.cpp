#include "clients/postgres/connection.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <thread>

#include "base/interrupt.hpp"
#include "clients/timeout.hpp"
#include "sql/print.hpp"

namespace granary::clients::postgres {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds lull{50};
constexpr std::chrono::seconds time_to_connect{15};
constexpr std::chrono::minutes usual_patience{1};
constexpr std::chrono::minutes usual_silence{10};

constexpr std::string_view pinned_settings =
    "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; "
    "SET bytea_output = 'hex'; SET standard_conforming_strings = on";

// Limits that are meant for applications, as pg_dump lifts them. The source's `timeout` takes their place.
std::string lifted_timeouts(int version) {
  std::string settings = "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0";
  if (version >= 14) settings += "; SET idle_session_timeout = 0";
  if (version >= 17) settings += "; SET transaction_timeout = 0";
  return settings;
}

using Options = std::map<std::string, std::string>;

// All that the connection was made with, from the environment and service files too.
Options options_of(PGconn* connection) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> all(PQconninfo(connection), PQconninfoFree);
  Options options;
  for (const PQconninfoOption* option = all.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) options[option->keyword] = option->val;
  }
  return options;
}

// The lists of hosts and ports, from the one after that which is being tried. Empty if that is the last.
Options later_hosts(PGconn* connection) {
  Options options = options_of(connection);
  std::map<std::string, Names> lists;
  for (const char* key : {"host", "hostaddr", "port"}) {
    lists[key] = std::views::split(options[key], ',') | std::ranges::to<Names>();
  }
  const Names& hosts = lists[lists["host"].empty() ? "hostaddr" : "host"];
  const Names& ports = lists["port"];
  const auto is_tried = [&](size_t i) {
    return hosts[i] == PQhost(connection) && (i >= ports.size() || ports[i].empty() || ports[i] == PQport(connection));
  };
  size_t next = 1;
  while (next < hosts.size() && !is_tried(next - 1)) ++next;
  Options later;
  for (const auto& [key, list] : lists) {
    if (next < list.size()) later[key] = join(list | std::views::drop(next) | std::ranges::to<Names>(), ",");
  }
  return later;
}

// Of a text of libpq's, which may be null.
std::string brief(const char* text) {
  return std::string(trim(first_line(text == nullptr ? "" : text)));
}

Rows rows_of(const PGresult* result) {
  Rows rows(static_cast<size_t>(PQntuples(result)));
  for (int row = 0; Names& values : rows) {
    for (int column = 0; column < PQnfields(result); ++column) values.emplace_back(PQgetvalue(result, row, column));
    ++row;
  }
  return rows;
}

bool is_ready(const PGconn* connection, short events, milliseconds longest) {
  pollfd socket{PQsocket(connection), events, 0};
  return poll(&socket, 1, static_cast<int>(longest.count())) > 0;
}

// libpq quotes what it can't make sense of, and that may be a piece of the password.
void require_sound_url(const project::Source& source) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(source.url.value.c_str(), nullptr), PQconninfoFree);
  bool sound = options != nullptr && !source.url.value.empty();
  for (const PQconninfoOption* option = options.get(); sound && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val == nullptr ? "" : option->val;
    if (key == "host" || key == "dbname") sound = !value.substr(std::min<size_t>(1, value.size())).contains('@');
    if (key == "port") sound = value.find_first_not_of("0123456789,") == std::string_view::npos;
  }
  if (sound) return;
  throw failed(fmt("the `url` of {} is not a PostgreSQL address", source.name.value),
               "write postgresql://user:password@host:5432/database, with any @ / % in the password as %40 %2F %25");
}

std::string mend_for_connecting(std::string_view message, const std::string& user) {
  if (message.contains("WAL sender") || message.contains("walsender")) {
    return fmt("as a superuser, run: ALTER ROLE {} REPLICATION", sql::quote_name(user));
  }
  if (message.contains("max_wal_senders")) return "raise max_wal_senders on the server, and restart it";
  if (message.contains("pg_hba.conf")) return "add a line for this user and host to pg_hba.conf, and reload the server";
  if (message.contains("password")) return "mend the user and password in `url`, or set the variable that it reads";
  return "check `url`, and that the server is up; the next run catches up";
}

// For a statement or a session that the server has ended of its own accord. Empty for any other.
std::string mend_for_cancelling(std::string_view code) {
  if (code == "40001") {
    return "a standby ends reads that hold up its recovery: set hot_standby_feedback = on there, and raise "
           "max_standby_streaming_delay";
  }
  return code == "57014" ? "Granary lifts statement_timeout, so look for a limit in a proxy, a function or a job that "
                           "cancels long queries"
                         : "";
}

}  // namespace

Connection::Connection(const project::Source& source, Purpose purpose)
    : source_(source.name.value),
      handle_(nullptr, PQfinish),
      patience_(timeout_of(source, usual_patience)),
      longest_silence_(timeout_of(source, time_to_connect)) {
  open(source, purpose);
  // A wait for a lock is given up first, for its better message.
  longest_silence_ = timeout_of(source, usual_silence) + std::chrono::seconds(1);
  run(fmt("{}; {}; SET lock_timeout = {}", pinned_settings, lifted_timeouts(version()), patience_.count()));
}

void Connection::open(const project::Source& source, Purpose purpose) {
  require_sound_url(source);
  // libpq goes on from a silent host to the next only in its blocking call, which no interrupt could end.
  for (Options hosts;;) {
    std::vector<const char*> keys{"fallback_application_name", "dbname", "client_encoding", "replication"};
    std::vector<const char*> values{"granary", source.url.value.c_str(), "UTF8",
                                    purpose == Purpose::Replication ? "database" : "false"};
    for (const auto& [key, value] : hosts) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    keys.push_back(nullptr);
    handle_.reset(PQconnectStartParams(keys.data(), values.data(), 1));
    if (try_to_open()) return;
    hosts = later_hosts(handle_.get());
    if (hosts.empty()) give_up_waiting();
  }
}

// False if a host was silent for too long.
bool Connection::try_to_open() {
  PGconn* connection = handle_.get();
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  const std::chrono::seconds asked(std::strtol(options_of(connection)["connect_timeout"].c_str(), nullptr, 10));
  const milliseconds longest = asked.count() > 0 ? asked : longest_silence_;
  auto state = PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  for (silence_ = {}; state != PGRES_POLLING_OK && silence_ < longest;) {
    if (state == PGRES_POLLING_FAILED) {
      const std::string message = PQerrorMessage(connection);
      lose(fmt("can't connect to {}: {}", source_, brief(message.c_str())), mend_for_connecting(message, user()));
    }
    if (listen(state == PGRES_POLLING_READING ? POLLIN : POLLOUT)) state = PQconnectPoll(connection);
  }
  return state == PGRES_POLLING_OK;
}

void Connection::lose(const std::string& cause, const std::string& mend) {
  lost_ = failed(cause, mend);
  handle_.reset();
  throw Error(*lost_);
}

void Connection::require(bool succeeded) {
  if (lost_) throw Error(*lost_);
  if (succeeded) return;
  lose(fmt("lost the connection to {}: {}", source_, brief(PQerrorMessage(handle_.get()))),
       "nothing was left half done, and the next run catches up");
}

// False if nothing happened for a lull.
bool Connection::listen(short events) {
  throw_if_interrupted();
  const bool ready = is_ready(handle_.get(), events, lull);
  silence_ = ready ? milliseconds(0) : silence_ + lull;
  return ready;
}

void Connection::give_up_waiting() {
  lose(fmt("{} didn't answer for {} s", source_, silence_.count() / 1000),
       "if it is only slow, give it a longer `timeout`");
}

bool Connection::await(short events) {
  const bool ready = listen(events);
  if (silence_ >= longest_silence_) give_up_waiting();
  return ready;
}

void Connection::await_input() {
  if (await(POLLIN)) require(PQconsumeInput(handle_.get()) == 1);
}

// Waits until all that was put has been sent. The server may have something to say first.
void Connection::await_output() {
  for (int unsent = PQflush(handle_.get()); unsent != 0; unsent = PQflush(handle_.get())) {
    require(unsent == 1);
    if (await(POLLIN | POLLOUT)) require(PQconsumeInput(handle_.get()) == 1);
  }
}

void Connection::send_query(const std::string& statements) {
  prefetched_.clear();
  require(PQsendQuery(handle_.get(), statements.c_str()) == 1);
}

// Waits for the end of what was sent, or for the start of a copy. Returns the results that have columns.
std::vector<Connection::Result> Connection::finish() {
  std::vector<Result> results;
  std::optional<Refusal> refusal;
  while (true) {
    while (PQisBusy(handle_.get()) == 1) await_input();
    Result result(PQgetResult(handle_.get()), PQclear);
    if (!result) break;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) return results;
    if (status == PGRES_TUPLES_OK) results.push_back(std::move(result));
    if (status != PGRES_FATAL_ERROR) continue;
    const auto field = [&](int code) { return brief(PQresultErrorField(result.get(), code)); };
    const std::string code = field(PG_DIAG_SQLSTATE);
    const std::string cause = fmt("{} says: {}", source_, field(PG_DIAG_MESSAGE_PRIMARY));
    const std::string mend = mend_for_cancelling(code);
    const bool goes_on = !code.empty() && field(PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR";
    if (!goes_on && !mend.empty()) lose(cause, mend);
    require(goes_on);
    refusal.emplace(code, cause, mend.empty() ? field(PG_DIAG_MESSAGE_HINT) : mend, field(PG_DIAG_SOURCE_FUNCTION));
  }
  if (refusal) throw Refusal(*refusal);
  return results;
}

Rows Connection::run(const std::string& statements) {
  send_query(statements);
  const std::vector<Result> results = finish();
  return results.empty() ? Rows() : rows_of(results.back().get());
}

Rows Connection::look_up(const std::string& select) {
  if (is_idle()) lookups_[select].is_wanted = true;
  const auto found = prefetched_.find(select);
  return found == prefetched_.end() ? run(select) : found->second;
}

// They are prepared, since the server takes longer to plan a query of its catalog than to run it.
bool Connection::prefetch() {
  std::string statements;
  for (const auto& [select, lookup] : lookups_) {
    const std::string name = "granary_" + digest(select);
    if (lookup.is_wanted && !lookup.is_prepared) statements += fmt("PREPARE {} AS {};", name, select);
    if (lookup.is_wanted || lookup.is_prepared)
      statements += fmt("{} {};", lookup.is_wanted ? "EXECUTE" : "DEALLOCATE", name);
  }
  std::erase_if(lookups_, [](const auto& entry) { return !entry.second.is_wanted; });
  try {
    try {
      send_query(statements);
      for (auto&& [entry, result] : std::views::zip(lookups_, finish())) {
        entry.second = {.is_prepared = true, .is_wanted = false};
        prefetched_[entry.first] = rows_of(result.get());
      }
    } catch (const Refusal&) {  // whoever asks that one will meet it
      lookups_.clear();
      run("DEALLOCATE ALL");
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The extended protocol takes one statement and no more.
Connection::Result Connection::run_one(const std::string& statement) {
  prefetched_.clear();
  require(PQsendQueryParams(handle_.get(), statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 1);
  std::vector<Result> results = finish();
  return results.empty() ? Result(nullptr, PQclear) : std::move(results.back());
}

std::vector<Field> Connection::describe(const std::string& select) {
  const Result result = run_one(fmt("SELECT * FROM ({}) AS t LIMIT 0", select));
  std::vector<Field> fields;
  fields.reserve(static_cast<size_t>(PQnfields(result.get())));
  for (int i = 0; i < PQnfields(result.get()); ++i) {
    fields.push_back({PQfname(result.get(), i), PQftype(result.get(), i), PQfmod(result.get(), i)});
  }
  return fields;
}

// False at the end of the copy.
bool Connection::next_message(const std::function<void(std::string_view)>& on_message, bool reports_lulls) {
  char* bytes = nullptr;
  const int size = PQgetCopyData(handle_.get(), &bytes, 1);
  const std::unique_ptr<char, void (*)(void*)> owner(bytes, PQfreemem);
  if (size < 0) {
    require(size == -1);
    return false;
  }
  // The server sends each change by itself. Waking for each one slows it by more than this pause does.
  if (size == 0 && reports_lulls && !is_ready(handle_.get(), POLLIN, milliseconds(0)))
    std::this_thread::sleep_for(milliseconds(1));
  if (size == 0) await_input();
  try {
    if (size > 0 || (reports_lulls && silence_ > milliseconds(0))) on_message({bytes, static_cast<size_t>(size)});
  } catch (const Error& error) {
    lose(error.what());  // the rest of the copy is still on its way
  }
  return true;
}

void Connection::copy(const std::string& statement, const std::function<void(std::string_view)>& on_message) {
  run_one(statement);
  while (next_message(on_message, false)) {
  }
  finish();
}

void Connection::copy_in(const std::string& statement, const std::function<std::string_view()>& next) {
  run_one(statement);
  require(PQsetnonblocking(handle_.get(), 1) == 0);  // or a server that stops reading would hold us for ever
  for (std::string_view bytes = next(); !bytes.empty(); bytes = next()) {
    throw_if_interrupted();
    require(PQputCopyData(handle_.get(), bytes.data(), static_cast<int>(bytes.size())) == 1);
    await_output();
  }
  require(PQputCopyEnd(handle_.get(), nullptr) == 1);
  await_output();
  require(PQsetnonblocking(handle_.get(), 0) == 0);
  finish();
}

void Connection::start_stream(const std::string& command) {
  send_query(command);
  finish();
}

void Connection::stream(const std::function<bool(std::string_view)>& on_message) {
  bool goes_on = true;
  const std::function<void(std::string_view)> take = [&](std::string_view message) { goes_on = on_message(message); };
  while (goes_on) {
    if (next_message(take, true)) continue;
    finish();
    lose(fmt("{} ended the stream of changes", source_), "the next run catches up");
  }
}

bool Connection::take_waiting(const std::function<void(std::string_view)>& on_message) {
  require(PQconsumeInput(handle_.get()) == 1);
  char* bytes = nullptr;
  const int size = PQgetCopyData(handle_.get(), &bytes, 1);
  const std::unique_ptr<char, void (*)(void*)> owner(bytes, PQfreemem);
  require(size >= 0);
  if (size > 0) on_message({bytes, static_cast<size_t>(size)});
  return size > 0;
}

bool Connection::is_idle() const {
  return PQtransactionStatus(handle_.get()) == PQTRANS_IDLE;
}

int Connection::socket() const {
  return PQsocket(handle_.get());
}

void Connection::send(std::string_view message) {
  require(PQputCopyData(handle_.get(), message.data(), static_cast<int>(message.size())) == 1 &&
          PQflush(handle_.get()) == 0);
}

void Connection::end_stream() {
  require(PQputCopyEnd(handle_.get(), nullptr) == 1);
  while (next_message([](std::string_view) {}, false)) {
  }
}

std::string Connection::quote(std::string_view text) const {
  if (lost_) throw Error(*lost_);
  const std::unique_ptr<char, void (*)(void*)> quoted(PQescapeLiteral(handle_.get(), text.data(), text.size()),
                                                      PQfreemem);
  if (!quoted) throw failed(fmt("{} can't be sent text that is not UTF-8", source_));
  return quoted.get();
}

std::string Connection::user() const {
  return brief(PQuser(handle_.get()));
}

std::string Connection::database() const {
  return brief(PQdb(handle_.get()));
}

std::string Connection::encoding() const {
  return brief(PQparameterStatus(handle_.get(), "server_encoding"));
}

int Connection::version() const {
  return PQserverVersion(handle_.get()) / 10000;
}

}  // namespace granary::clients::postgres
