#pragma once

#include "engine/duckdb/remote/host.hpp"
#include "server/edits.hpp"
#include "server/notes.hpp"
#include "server/schedule.hpp"
#include "sources/subscriptions.hpp"

namespace granary::server {

// The server's one writer: it does the runs that are due, takes up edits, and lets other commands have their turns.
class Coordinator {
 public:
  Coordinator(engine::Instance& instance, SharedStatus& shared, Edits& edits,
              std::function<void(const std::string&)> print);

  // Ends only by an exception: Interrupted, or an Error if the engine is lost.
  [[noreturn]] void run();

 private:
  runtime::Context context_of(const project::Project& project);
  void wait();
  void attend_subscriptions();
  void take_up_edits();
  void lend_turn();
  void attempt(const Agenda& agenda);
  RunResult carry_out(const Agenda& agenda);
  void count(const Agenda& agenda, const RunResult& result);
  void post();

  engine::Instance& instance_;
  SharedStatus& shared_;
  Edits& edits_;
  Notes notes_;
  std::shared_ptr<const project::Project> project_;
  sources::Subscriptions subscriptions_;  // they refer to the project
  std::set<std::string> with_news_;       // sources whose subscriptions wait for a collect
  Schedule schedule_;
  Activity activity_;
  Moment next_look_at_files_;
  int failures_ = 0;  // of whole runs, in a row
  Moment next_attempt_;
  engine::Host host_;
};

}  // namespace granary::server
