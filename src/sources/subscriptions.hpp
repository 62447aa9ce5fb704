#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/text.hpp"

namespace granary::sources {

// A connector's line to a change log, between two collects.
class Subscription {
 public:
  virtual ~Subscription() = default;

  // Readable when attend() has something to do.
  virtual int descriptor() const = 0;

  // Answers the server, without waiting. True if a collect is due: changes have come, or the line is lost.
  virtual bool attend() = 0;
};

// Those that are open, by their sources' names. Any of them can be dropped at any time, at the cost of a new start.
class Subscriptions {
 public:
  // For connectors, on any thread. Null if there is none.
  std::unique_ptr<Subscription> take(const std::string& source);
  void keep(const std::string& source, std::unique_ptr<Subscription> subscription);

  // The rest is for between collects.
  const std::map<std::string, std::unique_ptr<Subscription>>& open() const { return open_; }
  void clear() { open_.clear(); }

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Subscription>> open_;
};

}  // namespace granary::sources
