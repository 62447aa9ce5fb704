#pragma once

#include <deque>

#include "server/notes.hpp"
#include "server/schedule.hpp"

namespace granary::server {

// Hands the schedule's runs to the lanes' threads, and tells how they ended. Any thread may call it.
class Dispatcher {
 public:
  Dispatcher(const project::Project& project, SharedStatus& shared, Notes& notes);

  size_t lanes() const { return lanes_.size(); }

  // It rings when begin() is worth asking again before the time that it gave.
  const Bell& bell(size_t lane) const { return lanes_[lane].bell; }

  struct Order {
    Agenda agenda;  // if it is not empty, end() must follow
    Moment wait_until = Moment::max();
    bool stop = false;
  };

  Order begin(size_t lane);
  void end(size_t lane, const Agenda& agenda, const Outcome& outcome, bool is_streaming);

  // As in Schedule.
  bool note_changes(size_t lane);

  // Has every lane stop once the runs that are going on have ended. Streams go on until then.
  void wind_down();

  // Has them stop after their own runs.
  void stop();

  // After another command's turn, for new threads. `due` are source tables to collect at once.
  void resume(const plan::TableNames& due);

 private:
  struct Lane {
    Bell bell;
    bool is_running = false;
    bool is_streaming = false;
    bool is_awaited = false;  // its run began before wind_down()
    Moment sleeps_until;
    std::string error;
  };

  bool is_stopping() const;
  bool may_begin(size_t lane) const;
  void tell(Lane& lane, const Agenda& agenda, const Outcome& outcome);
  void wake_lanes();
  void post();

  SharedStatus& shared_;
  Notes& notes_;
  std::mutex mutex_;
  Schedule schedule_;
  std::deque<Lane> lanes_;
  bool is_winding_down_ = false;
};

}  // namespace granary::server
