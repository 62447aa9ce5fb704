#pragma once

#include "runtime/loader.hpp"

namespace granary::runtime {

// What makes a load's drafts the warehouse's tables, in one commit. It also brings the warehouse's state up to date in
// memory; State::changes() must be in the same commit.
//
// 1. A model's mark moves exactly when its rows do, so a consumer that has seen a mark has seen those rows.
// 2. What a model has seen moves only if its step was intact. Otherwise it catches up from where it was.
// 3. A fact's new keys, and the members that they refer to, go in together, whichever steps failed.
// 4. A dimension stays while a stored fact refers to it, and its keys are retired when it goes.
sql::Statements publication(Runtime& runtime, const LoadedModels& models, const LoadOptions& options);

// By name: those that the project declares, and those of stored facts that are behind it.
std::map<std::string, sql::CreateView> role_views(Runtime& runtime);

// In the order of the graph, with the counts of what is published.
std::vector<StepResult> step_results(const plan::Graph& graph, const LoadedModels& models);

}  // namespace granary::runtime
