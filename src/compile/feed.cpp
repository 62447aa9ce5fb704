#include "compile/feed.hpp"

namespace granary::compile {

sql::Expr beginning_of_time() {
  return sql::literal("0001-01-01", "TIMESTAMP");
}

sql::Expr end_of_time() {
  return sql::literal("9999-12-31", "TIMESTAMP");
}

}  // namespace granary::compile
