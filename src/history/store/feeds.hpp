#pragma once

#include "history/settings.hpp"
#include "history/store.hpp"

// A table as models read it. Store's functions of these names say what each gives.
namespace granary::history {

plan::Feed mirror_feed(const Settings& settings, const TableState& state, std::optional<Batch> since,
                       Isolation isolation);
plan::Feed history_feed(const Settings& settings, const TableState& state, std::optional<Batch> since,
                        Isolation isolation);

// What makes the table's own name show its mirror.
sql::CreateView mirror_view(const Settings& settings, const TableState& state);

// The versions, without markers, as they were after a batch.
sql::Rel versions_through(const sql::Rel& versions, const TableState& state, Batch through);

// Those with markers worked out afresh.
sql::Rel replayed(engine::Syntax& syntax, const Settings& settings, const TableState& state, Batch through);

}  // namespace granary::history
