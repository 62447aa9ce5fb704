#include "project/read_model.hpp"

namespace granary::project {

Model read_mart(const Setting& entry, const std::filesystem::path& folder) {
  Model model = named_model(entry, "mart", ModelKind::Mart);
  read_query(entry.settings("a mart", {query_keys(), {"measures", "by"}}), folder, model);
  return model;
}

}  // namespace granary::project
