#pragma once

#include <mutex>
#include <set>

#include "operations/operations.hpp"

namespace granary::server {

// The server's log. Runs may come many a second, so it tells what has become different, and only once.
class Notes final : public Listener {
 public:
  explicit Notes(std::function<void(const std::string&)> print) : print_(std::move(print)) {}

  void say(const std::string& line) const { print_(line); }

  void warn(const std::string& step, const std::string& message) override;

  // Steps that have broken, or recovered.
  void tell_failures(const RunResult& result);

  // What a run changed, if anything.
  void tell_changes(const RunResult& result) const;

 private:
  std::function<void(const std::string&)> print_;
  std::mutex mutex_;
  std::set<std::string> warned_;
  std::map<std::string, std::string> errors_;  // by step
};

}  // namespace granary::server
