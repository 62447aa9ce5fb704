#pragma once

#include "engine/syntax.hpp"
#include "sql/trino/oracle.hpp"

namespace granary::engine {

inline sql::trino::Oracle oracle_of(Syntax& syntax) {
  return {[&syntax](const std::string& select) { return syntax.describe_text(select); },
          [&syntax](const std::string& select) { return syntax.query_text(select).at(0).at(0); }};
}

}  // namespace granary::engine
