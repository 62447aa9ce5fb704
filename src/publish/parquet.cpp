#include <nlohmann/json.hpp>

#include "publish/delivery.hpp"
#include "publish/shelf.hpp"

namespace granary::publish {
namespace {

using nlohmann::json;

struct Entry {
  std::string path;  // both from the root
  std::string file;
  int64_t rows = 0;

  std::string name() const { return file.substr(file.rfind('/') + 1); }
  bool operator==(const Entry&) const = default;
};

// Users read this, so the names of its members are fixed.
struct Manifest {
  std::string step;
  std::string warehouse;
  std::string published_at;
  std::map<std::string, Entry> tables;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, path, file, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, step, warehouse, published_at, tables)

Manifest read_manifest(Shelf& shelf, const Delivery& delivery) {
  const std::optional<std::string> text = shelf.manifest();
  Manifest manifest;
  try {
    if (text) json::parse(*text).get_to(manifest);
  } catch (const json::exception&) {
    throw failed(fmt("{}/{} is damaged", delivery.target.path, manifest_path), "remove it, and publish again");
  }
  // A new warehouse takes over from its namesake, and a renamed entry from its old name.
  if (text && manifest.step != delivery.target.step() && manifest.warehouse != delivery.ledger.warehouse_id) {
    throw failed(fmt("{} is published by {} of another warehouse", delivery.target.path, manifest.step),
                 "name another `path`, or empty this one");
  }
  return manifest;
}

Entry entry_for(const Table& table) {
  std::string name;
  for (const char c : table.name.name) name += c == '/' ? "%2F" : std::string(1, c);
  return {fmt("{}/{}.parquet", table.name.schema, name),
          fmt("{}{}.{}.{}.parquet", files_folder, table.name.schema, name, digest(table.mark())), table.count};
}

// DuckDB would write the widest integers as doubles. Parquet's interval can't be negative, and has no microseconds.
sql::Rel without_loss(const Table& table) {
  sql::Fields fields;
  for (const sql::Column& column : table.columns) {
    const size_t brackets = std::min(column.type.find('['), column.type.size());
    const std::string element = column.type.substr(0, brackets);
    const std::string type = element == "HUGEINT" || element == "UHUGEINT" ? "DECIMAL(38,0)"
                             : element == "INTERVAL"                       ? "VARCHAR"
                                                                           : "";
    if (!type.empty())
      fields.push_back({column.name, sql::cast(sql::col(column.name), type + column.type.substr(brackets))});
  }
  return table.rows.with(fields);
}

}  // namespace

void deliver_parquet(Delivery& delivery) {
  const project::Target& target = delivery.target;
  const std::unique_ptr<Shelf> shelf =
      target.path.starts_with(project::s3_scheme) ? bucket_shelf(target) : folder_shelf(target);
  const Manifest before = read_manifest(*shelf, delivery);
  delivery.stop_if_it_holds_unbuilt([&](const sql::TableName& table) { return before.tables.contains(table.text()); });
  Manifest after{target.step(), delivery.ledger.warehouse_id, to_text(wall_clock())};
  Showing showing;
  Names stale;
  for (const Table& table : delivery.tables) {
    const Entry& entry = after.tables[table.name.text()] = entry_for(table);
    const Shelf::Sight sight = shelf->look(entry.path);
    if (sight.is_foreign) {
      throw failed(fmt("{}/{} exists, and Granary didn't make it", target.path, entry.path),
                   "move it away, or name another `path`");
    }
    showing[entry.path] = entry.name();
    if (sight.file != entry.name()) stale.push_back(entry.path);
  }
  std::set<std::string> spare = shelf->files();
  for (const Table& table : delivery.tables) {
    const Entry& entry = after.tables.at(table.name.text());
    if (spare.erase(entry.name()) > 0) continue;
    shelf->store(delivery.export_rows(without_loss(table), "FORMAT parquet"), entry.name());
    const auto replaced = before.tables.find(table.name.text());
    delivery.note_whole(table, replaced == before.tables.end() ? 0 : replaced->second.rows,
                        "a Parquet file can't be changed in place");
  }
  if (stale.empty() && after.tables == before.tables && after.step == before.step) return;
  for (const auto& [name, entry] : before.tables) {
    spare.erase(entry.name());  // readers may be in the middle of the load before
    // While the manifest still lists it, so that a failure doesn't leave it for ever.
    const bool is_plain = !entry.path.starts_with('/') && !entry.path.contains("../");
    if (!after.tables.contains(name) && is_plain && !shelf->look(entry.path).is_foreign) shelf->withdraw(entry.path);
  }
  shelf->present(json(after).dump(2, ' ', false, json::error_handler_t::replace) + "\n", showing, stale);
  // A step that only mends a stable path begins no new load.
  for (const std::string& name : after.tables == before.tables ? std::set<std::string>() : spare) shelf->discard(name);
  delivery.note_upkeep();
}

}  // namespace granary::publish
