#pragma once

#include "history/intake/arrival.hpp"

namespace granary::history {

// Comparison::local for a time and an operator.
std::string local_bound(const Settings& settings, engine::Engine& session, Instant time, const std::string& op);

// Which rows the next collect of a `watermark` table reads. None for all.
std::optional<sources::Comparison> lower_bound(TableUpdate& update);

// The watermark once these rows have been collected. A time is kept in UTC, and a number or a text as its row had it.
std::optional<std::string> next_watermark(TableUpdate& update, const Arrival& arrival);

// Whether a row lies where the next collect doesn't read.
sql::Expr is_behind_watermark(TableUpdate& update);

}  // namespace granary::history
