#pragma once

#include <mutex>

#include "catalog/catalog.hpp"

namespace granary::catalog {

// The present catalog of an open warehouse, for all its sessions.
//
// 1. A catalog that has been handed out never changes. Each change is made to a copy.
// 2. The copy takes its place only once its commit has succeeded, so a failed commit leaves no trace.
// 3. Changes happen one at a time, each to the latest catalog, so none undoes another.
class SharedCatalog {
 public:
  using Version = std::shared_ptr<const Catalog>;

  explicit SharedCatalog(Catalog stored)
      : stored_(std::make_shared<const Catalog>(std::move(stored))), latest_(stored_) {}

  // No commit of a load falls between the result and what `meanwhile` does.
  Version latest(const std::function<void()>& meanwhile = {}) const;

  // Commits the statements that `edit` returns together with the catalog as it leaves it. Returns that catalog.
  Version commit(engine::Engine& session, const std::function<sql::Statements(Catalog&)>& edit);

  // For what is true already, or can wait to be stored by the next commit.
  Version amend(const std::function<void(Catalog&)>& edit);

 private:
  mutable std::mutex mutex_;
  Version stored_;
  Version latest_;
};

}  // namespace granary::catalog
