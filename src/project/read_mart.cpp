#include "project/read_model.hpp"

namespace granary::project {

Model read_mart(const Setting& entry, const std::filesystem::path& folder) {
  Model model = named_model(entry, "mart", ModelKind::Mart);
  const Settings settings = entry.settings("a mart", concat(query_keys(), {"measures", "by"}));
  if (settings.find("sql") != nullptr || (settings.find("measures") == nullptr && settings.find("by") == nullptr)) {
    settings.refuse({"measures", "by"}, "a mart that has 'sql'", "remove it, or remove 'sql' to make the mart a cube");
    read_query(settings, folder, model);
    return model;
  }
  settings.refuse({"key"}, "a cube", "remove it: a cube's key is its 'by'");
  model.cube = {settings.require("measures", "name the measures that the cube holds").names(), settings.names("by")};
  model.checks = read_checks(settings);
  if (const Setting* refresh = settings.find("refresh")) model.refresh_full = refresh->choice({"full"}) == 0;
  return model;
}

}  // namespace granary::project
