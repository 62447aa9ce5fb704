#pragma once

#include "project/settings.hpp"

// Each reads one entry of its section. What one model says of another is checked later, in references.hpp.
namespace granary::project {

// What every model with a query has.
Names query_keys();
Model named_model(const Setting& entry, const std::string& schema, ModelKind kind);
void read_query(const Settings& settings, const std::filesystem::path& folder, Model& model);

Model read_ods(const Setting& entry, const std::filesystem::path& folder);
Model read_dimension(const Setting& entry, const std::filesystem::path& folder);
Model read_fact(const Setting& entry, const std::filesystem::path& folder);
Model read_mart(const Setting& entry, const std::filesystem::path& folder);

}  // namespace granary::project
