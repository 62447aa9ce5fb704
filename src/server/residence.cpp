#include "server/residence.hpp"

#include "runtime/run.hpp"

namespace granary::server {

void Residence::enter(std::unique_ptr<runtime::Runtime>& session, Instant clock) {
  const std::scoped_lock lock(mutex_);
  if (!first_) {
    context_.clock = clock;
    auto opened = std::make_unique<runtime::Runtime>(context_, runtime::Access::Write);
    runtime::prepare_for_runs(*opened);
    first_ = std::move(opened);
  }
  if (!session) session = first_->connect();
  ++runs_;
}

// A warehouse that commands on other machines can reach is theirs to write while no run is going on.
void Residence::leave(std::unique_ptr<runtime::Runtime>& session) {
  const std::scoped_lock lock(mutex_);
  --runs_;
  if (first_->storage().file()) return;
  session.reset();
  if (runs_ == 0) first_.reset();
}

void Residence::run(std::unique_ptr<runtime::Runtime>& session, Instant clock,
                    const std::function<void(runtime::Runtime&)>& work) {
  enter(session, clock);
  const std::shared_ptr<void> leaving(nullptr, [&](void* /*none*/) { leave(session); });
  session->set_clock(clock);
  session->catch_up();
  work(*session);
}

}  // namespace granary::server
