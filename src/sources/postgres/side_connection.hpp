#pragma once

#include "sources/postgres/client.hpp"

namespace granary::sources::postgres {

// For statements that may be repeated, while the other connections are busy. It is opened at its first use, and again
// if it has been closed while it was idle.
class SideConnection {
 public:
  explicit SideConnection(const project::Source& source) : source_(source) {}

  Rows run(const std::string& statements) {
    try {
      if (connection_ && connection_->is_idle()) return connection_->run(statements);
    } catch (const Refusal&) {
      throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a new one tells if the server is gone
    }
    return connection_.emplace(source_).run(statements);
  }

 private:
  const project::Source& source_;
  std::optional<Connection> connection_;
};

}  // namespace granary::sources::postgres
