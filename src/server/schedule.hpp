#pragma once

#include "plan/graph/graph.hpp"
#include "server/shared_status.hpp"

namespace granary::server {

using Moment = std::chrono::steady_clock::time_point;

// The wait after so many failures in a row: a second, doubling up to five minutes.
std::chrono::seconds back_off(int failures);

// What one run of the server does.
struct Agenda {
  plan::TableNames collect;
  bool load = false;
  Names put_off;  // steps that the load leaves out
  Names publish;  // steps to run without a load
  bool is_only_streaming = true;

  bool is_empty() const { return collect.empty() && !load && publish.empty(); }
};

// When each step of a project is due. It reads no clock, and at first everything is.
class Schedule {
 public:
  Schedule(const project::Project& project, Moment now);

  // A source's change log has something. False if no table of it would be collected for that.
  bool note_news(const std::string& source, Moment now);

  // Another command has had the warehouse.
  void note_visit(Moment now);
  void make_due(const sql::TableName& table, Moment now);

  Moment next() const;
  Agenda agenda(Moment now) const;

  // `clock` is the project's, at `end`.
  void record(const Agenda& agenda, const std::vector<StepResult>& steps, Moment start, Moment end, Instant clock);

  std::vector<SourceActivity> activity(Moment now, Instant clock) const;

 private:
  struct Table {
    sql::TableName name;
    bool is_log = false;
    Moment due;
    int failures = 0;
  };

  struct Source {
    std::string name;
    std::chrono::microseconds every;
    Moment round;  // when its tables are next collected together
    std::vector<Table> tables;
  };

  // A target, or a model that is broken. Neither may take much of the time that streaming needs.
  struct Cooldown {
    Moment until;
    Moment retry = Moment::max();
    int failures = 0;
  };

  static void record_collect(Source& source, const Agenda& agenda, const std::vector<StepResult>& steps, Moment start,
                             Moment end);
  void record_step(const StepResult& step, Moment end);
  bool is_retried_alone(const std::string& step) const;

  std::optional<std::chrono::microseconds> load_every_;
  Moment load_due_;
  Moment not_before_;
  std::vector<Source> sources_;
  std::map<std::string, Cooldown> cooldowns_;
};

}  // namespace granary::server
