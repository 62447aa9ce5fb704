#pragma once

#include "engine/duckdb/instance.hpp"

namespace granary::engine {

// Lets other processes of the same user work on an instance, which they find by Instance::reach(). This process has the
// turn, except while it lends it.
class Host {
 public:
  // `on_turn_wanted` is called on another thread.
  Host(Instance& instance, const std::filesystem::path& file, std::function<void()> on_turn_wanted);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  bool is_turn_wanted() const;

  // Returns when all who were waiting have had their turns.
  void lend_turn();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace granary::engine
