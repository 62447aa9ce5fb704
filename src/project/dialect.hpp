#pragma once

#include "engine/dialect.hpp"
#include "project/project.hpp"

namespace granary::project {

// That of the engine which holds the project's warehouse.
inline const engine::Dialect& dialect_of(const Project& project) {
  static const engine::Dialect duckdb;
  return project.cluster ? engine::trino_dialect() : duckdb;
}

}  // namespace granary::project
