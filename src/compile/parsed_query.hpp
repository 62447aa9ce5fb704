#pragma once

#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/time.hpp"
#include "engine/syntax.hpp"

namespace granary::compile {

struct SyntaxTree;

struct TableUse {
  sql::TableName table;  // as written; the schema may be empty
  Location where;
};

enum class ClockUse : uint8_t { None, Date, Instant };

// The run's clock, and the same moment on the wall of the project's time zone.
struct Clock {
  Instant utc;
  Instant local;
};

// A SELECT that a user wrote, with all that can be known of it without a catalog.
struct ParsedQuery {
  Text text;
  std::shared_ptr<const SyntaxTree> tree;
  std::vector<TableUse> tables;
  Names columns;  // of its result, if the text alone names them all
  ClockUse clock = ClockUse::None;
  Location clock_where;
  std::string fingerprint;  // blind to comments, spacing and the case of keywords
};

// Throws an Error of kind Invalid for anything but one SELECT whose result follows from its tables and the clock.
std::vector<ParsedQuery> parse_queries(engine::Syntax& syntax, const std::vector<Text>& texts);

// All that the query sees of the clock: while this stays the same, so does its result.
std::string clock_reading(const ParsedQuery& query, const Clock& clock);

}  // namespace granary::compile
