#include "engine/trino/open_warehouse.hpp"

#include <random>
#include <utility>

#include "base/number.hpp"
#include "engine/trino/recovery.hpp"
#include "sql/trino/types.hpp"

namespace granary::engine::trino {
namespace {

constexpr size_t longest_stem = 48;
constexpr std::string_view separator = "__";

}  // namespace

OpenWarehouse::OpenWarehouse(TrinoOptions trino) : options(std::move(trino)) {
  token_ = fmt("{}_{}_{:08x}", options.locks ? 'w' : 'r', seconds_now(), std::random_device()());
  Client client(options, source());
  Catalog found;
  try {
    if (!options.creates) found = read_catalog(client, options);
    if (options.locks && (options.creates || !found.views_in.empty())) {
      lock.emplace(options, token_);
      if (lock->was_taken_over()) stop_earlier_writers(client, options, source());
      found = read_catalog(client, options);
    }
    if (lock && found.views_in.empty()) {
      create_log(client, options);
      found = read_catalog(client, options);
    }
  } catch (const StatementError& error) {
    throw failed(error.what(),
                 "check the warehouse's `catalog` and `staging_catalog`, and what its `user` may do there");
  }
  if (lock && lock->was_taken_over()) recover(client, options, found, lock->condition());
  set_catalog(std::move(found));
}

OpenWarehouse::~OpenWarehouse() {
  Client client(options, source());
  client.take_leave();
  try {
    while (!made_.empty()) drop(client, std::string(made_.begin()->first));
    if (lock && !is_in_commit && given_up_because_.empty()) lock->leave_in_order();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later writer clears up
  }
}

std::string OpenWarehouse::source() const {
  return options.locks ? writers_source(options) + token_ : "granary";
}

std::string OpenWarehouse::new_name(std::string_view stem, bool is_landing) {
  const std::scoped_lock alone(mutex_);
  std::string plain = sql::trino::storable_name(std::string(stem)).substr(0, longest_stem);
  plain.erase(0, plain.find_first_not_of('_'));  // a folder with such a name is hidden
  const std::string name = fmt("{}{}{}_{}", plain, separator, token_, ++names_given_);
  made_[name] = is_landing;
  return name;
}

void OpenWarehouse::forget(const std::string& name) {
  const std::scoped_lock alone(mutex_);
  made_.erase(name);
}

void OpenWarehouse::drop(Client& client, const std::string& name) {
  const bool is_landing = [&] {
    const std::scoped_lock alone(mutex_);
    return made_.contains(name) && made_.at(name);
  }();
  if (is_landing) {
    drop_landing(client, options, name);
  } else {
    client.run("DROP TABLE IF EXISTS " + own_table(options, name));
  }
  forget(name);
}

std::shared_ptr<void> OpenWarehouse::keeper_of(const std::string& name) {
  return {this, [unused = unused_, name](void*) {
            const std::scoped_lock alone(unused->mutex);
            unused->names.push_back(name);
          }};
}

void OpenWarehouse::drop_unused(Client& client) {
  std::unique_lock alone(unused_->mutex);
  const Names names = std::exchange(unused_->names, {});
  alone.unlock();
  for (const std::string& name : names) drop(client, name);
}

std::shared_ptr<const Catalog> OpenWarehouse::catalog() const {
  const std::scoped_lock alone(mutex_);
  return catalog_;
}

void OpenWarehouse::set_catalog(Catalog catalog) {
  const std::scoped_lock alone(mutex_);
  catalog_ = std::make_shared<const Catalog>(std::move(catalog));
}

std::optional<Temporary> OpenWarehouse::temporary(const sql::TableName& table) const {
  const std::scoped_lock alone(mutex_);
  const auto found = temporaries_.find(table);
  return found == temporaries_.end() ? std::nullopt : std::optional(found->second);
}

void OpenWarehouse::set_temporary(const sql::TableName& table, std::optional<Temporary> value) {
  const std::scoped_lock alone(mutex_);
  temporaries_.erase(table);
  if (value) temporaries_.emplace(table, std::move(*value));
}

void OpenWarehouse::release(const sql::TableName& scratch) {
  if (const std::optional<Temporary> found = temporary(scratch); found && !found->stored.empty()) {
    const std::scoped_lock alone(unused_->mutex);
    unused_->names.push_back(found->stored);
  }
  set_temporary(scratch, std::nullopt);
}

void OpenWarehouse::give_up(const std::string& why) {
  const std::scoped_lock alone(mutex_);
  if (given_up_because_.empty()) given_up_because_ = why;
}

void OpenWarehouse::throw_if_given_up() const {
  const std::scoped_lock alone(mutex_);
  if (!given_up_because_.empty()) throw Outage(given_up_because_);
}

std::optional<Provenance> provenance_of(std::string_view name) {
  const size_t at = name.rfind(separator);
  if (at == std::string_view::npos) return {};
  const Names parts = name.substr(at + separator.size()) | std::views::split('_') | std::ranges::to<Names>();
  const bool fits = parts.size() == 4 && (parts[0] == "w" || parts[0] == "r");
  const std::optional<int64_t> made_at = fits ? parse_number<int64_t>(parts[1]) : std::nullopt;
  return made_at.transform([&](int64_t time) { return Provenance{time, parts[0] == "w"}; });
}

std::string writers_source(const TrinoOptions& options) {
  return fmt("granary/{}.{}/", options.catalog, options.prefix);
}

void drop_landing(Client& client, const TrinoOptions& options, const std::string& name) {
  client.run("DROP TABLE IF EXISTS " + own_table(options, name, options.staging_catalog));
  options.landing->remove(name);
}

}  // namespace granary::engine::trino
