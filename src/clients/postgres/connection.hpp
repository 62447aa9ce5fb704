#pragma once

#include <functional>
#include <map>
#include <memory>

#include "project/source.hpp"

struct pg_conn;
struct pg_result;

namespace granary::clients::postgres {

// The server refused a statement, and the session goes on.
class Refusal : public Error {
 public:
  Refusal(std::string code, const std::string& cause, const std::string& mend, std::string routine)
      : Error(Failure::Failed, cause, mend), code_(std::move(code)), cause_(cause), routine_(std::move(routine)) {}

  const std::string& code() const { return code_; }  // the SQLSTATE
  const std::string& cause() const { return cause_; }
  const std::string& routine() const { return routine_; }  // of the server's, which is the same in any language

 private:
  std::string code_;
  std::string cause_;
  std::string routine_;
};

inline const std::string insufficient_privilege = "42501";
inline const std::string object_in_use = "55006";

// NULL is empty text.
using Rows = std::vector<Names>;

struct Field {
  std::string name;
  uint32_t type = 0;
  int32_t modifier = -1;
};

// One connection, with the settings that decide how values are spelled pinned. Every wait ends at an interrupt or at
// the source's `timeout`. Once a call has failed with anything but a Refusal, all later ones fail the same way.
class Connection {
 public:
  enum class Purpose : uint8_t { Queries, Replication };

  explicit Connection(const project::Source& source, Purpose purpose = Purpose::Queries);

  // The rows of the last statement that gives any.
  Rows run(const std::string& statements);

  // The rows of one SELECT that changes nothing. Outside a transaction it is remembered for prefetch().
  Rows look_up(const std::string& select);

  // Runs again, in one round trip, the lookups made since the last call. look_up() gives those answers until any other
  // statement is sent. False if the connection is lost.
  bool prefetch();

  // The result columns of one SELECT, which may be a user's.
  std::vector<Field> describe(const std::string& select);

  // Hands over the messages of one COPY ... TO STDOUT, which may hold a user's SELECT.
  void copy(const std::string& statement, const std::function<void(std::string_view)>& on_message);

  // Runs one COPY ... FROM STDIN, on the bytes that `next` gives until it gives none.
  void copy_in(const std::string& statement, const std::function<std::string_view()>& next);

  // For replication. stream() hands over messages until `on_message` returns false, and an empty one at each lull.
  void start_stream(const std::string& command);
  void stream(const std::function<bool(std::string_view)>& on_message);
  void send(std::string_view message);
  void end_stream();
  // Hands over one message if it has come already, and says whether it had.
  bool take_waiting(const std::function<void(std::string_view)>& on_message);
  int socket() const;

  // It is open, and in no transaction.
  bool is_idle() const;

  std::string quote(std::string_view text) const;
  std::string user() const;
  std::string database() const;
  std::string encoding() const;  // of the database
  int version() const;

  // For other sessions to get out of the way.
  std::chrono::milliseconds patience() const { return patience_; }

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  struct Lookup {
    bool is_prepared = false;
    bool is_wanted = true;  // since the last prefetch()
  };

  void open(const project::Source& source, Purpose purpose);
  bool try_to_open();
  void require(bool succeeded);
  [[noreturn]] void lose(const std::string& cause, const std::string& mend = {});
  bool listen(short events);
  [[noreturn]] void give_up_waiting();
  bool await(short events);
  void await_input();
  void await_output();
  void send_query(const std::string& statements);
  std::vector<Result> finish();
  Result run_one(const std::string& statement);
  bool next_message(const std::function<void(std::string_view)>& on_message, bool reports_lulls);

  std::string source_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::chrono::milliseconds patience_;
  std::chrono::milliseconds longest_silence_;
  std::chrono::milliseconds silence_{0};
  std::optional<Error> lost_;
  std::map<std::string, Lookup> lookups_;
  std::map<std::string, Rows> prefetched_;
};

}  // namespace granary::clients::postgres
