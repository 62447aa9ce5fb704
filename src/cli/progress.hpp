#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "base/step.hpp"
#include "base/text.hpp"

namespace granary::cli {

// Tells of steps and warnings on standard error: on a terminal by one line that is redrawn while steps run, and
// otherwise by a plain line for each step.
class Progress final : public Listener {
 public:
  Progress();
  ~Progress() override;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void step_started(const std::string& step) override;
  void step_ended(const std::string& step) override;
  void warn(const std::string& step, const std::string& message) override;

  // Takes the line off the terminal, before results are printed.
  void finish();

  double seconds() const;

 private:
  void tick(const std::stop_token& stop);
  void draw();
  void erase();

  const bool on_terminal_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  Names running_;
  int started_ = 0;
  bool drawn_ = false;
  std::jthread ticker_;  // keeps the elapsed time moving through a long step
};

}  // namespace granary::cli
