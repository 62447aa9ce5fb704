#include "catalog/shared_catalog.hpp"

namespace granary::catalog {

SharedCatalog::Version SharedCatalog::latest(const std::function<void()>& meanwhile) const {
  const std::scoped_lock lock(mutex_);
  if (meanwhile) meanwhile();
  return latest_;
}

SharedCatalog::Version SharedCatalog::commit(engine::Engine& session,
                                             const std::function<sql::Statements(Catalog&)>& edit) {
  const std::scoped_lock lock(mutex_);
  const auto next = std::make_shared<Catalog>(*latest_);
  sql::Statements statements = edit(*next);
  sql::append(statements, next->changes_since(*stored_));
  session.commit(statements);
  return latest_ = stored_ = next;
}

SharedCatalog::Version SharedCatalog::amend(const std::function<void(Catalog&)>& edit) {
  const std::scoped_lock lock(mutex_);
  const auto next = std::make_shared<Catalog>(*latest_);
  edit(*next);
  return latest_ = next;
}

}  // namespace granary::catalog
