#pragma once

#include <limits>

#include "catalog/catalog.hpp"
#include "load/operators/draft.hpp"

// A model's journal lets whoever missed some of its loads catch up by the change. For each load it has the keys whose
// rows changed, which is all that a target needs. While a model needs it, it also has the rows that they had before.
//
// 1. It is written in the load's own commit.
// 2. It has no gap: a load that changes the model either adds to it or drops it.
// 3. It goes when no one is behind, or when it has outgrown the table.
namespace granary::runtime {

sql::TableName journal_of(const sql::TableName& model);

// How far back a model's journal is needed.
struct JournalNeed {
  static constexpr int64_t never = std::numeric_limits<int64_t>::max();

  int64_t version = never;   // the oldest that a model has seen
  int64_t stamp = never;     // the oldest that a target has
  bool is_followed = false;  // by a load that is running, which can't do without it

  bool has_readers() const { return version != never || is_followed; }
  bool is_needed() const { return has_readers() || stamp != never; }
};

// These three return statements for a commit, and leave `model` as it will be after that.

// For a load that changes the model from `before` to `draft`.
sql::Statements extend_journal(engine::Engine& engine, catalog::ModelState& model, const catalog::ModelState& before,
                               const load::Draft& draft, const JournalNeed& need);

// So that rows_as_of() its present version can be read.
sql::Statements start_journal(catalog::ModelState& model);

sql::Statements drop_journal(catalog::ModelState& model);

// The model's rows as they were at a version that its journal reaches, whatever is committed meanwhile.
sql::Rel rows_as_of(const catalog::ModelState& model, int64_t version);

// The keys that loads have changed since then, some more than once.
sql::Rel keys_changed_since(const catalog::ModelState& model, int64_t version);

// As publish::Table::journal, for a table whose columns are the model's under these names.
sql::Rel journal_for_target(const catalog::ModelState& model, const Names& shown);

}  // namespace granary::runtime
