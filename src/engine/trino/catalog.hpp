#pragma once

#include "engine/trino/client.hpp"

// What the warehouse holds, as its log tells it. The log is an Iceberg table of (number, entry, value): a row for each
// entry that a commit changed, and last one with an empty `entry`, which publishes everything up to its number.
//
// Each write takes the next number. A stored row has that of the write that added it, and of the one that ended it.
namespace granary::engine::trino {

inline const std::string added_column = "_granary_added";
inline const std::string ended_column = "_granary_ended";
inline const std::string never = "9223372036854775807";

// Their names, in the schema of Granary's own.
inline const std::string log_table = "log";
inline const std::string lock_table = "writer";

struct Upkeep {
  int64_t writes = 0;       // since it was last tidied
  int64_t tidied_at = 0;    // seconds since 1970
  int64_t last_ending = 0;  // the last write that ended rows
  // The rows that had ended by this write can go, once this time is long enough ago.
  int64_t sweep_through = 0;
  int64_t sweep_from = 0;

  bool operator==(const Upkeep&) const = default;
};

// A table, a view, or a stored table that has been replaced, which has no name.
struct Entry {
  sql::TableName name;
  sql::Columns columns;
  std::string stored;  // the Iceberg table; none until it gets rows
  std::string select;  // of a view, which reads each of `inputs` under its key
  Names inputs;
  int64_t most_rows = 0;
  Upkeep upkeep;

  bool operator==(const Entry&) const = default;
};

struct Catalog {
  int64_t number = 0;
  int64_t commits = 0;                   // that the log has kept
  std::string views_in;                  // the Trino catalog of the public views; empty if there is no log
  std::map<std::string, Entry> entries;  // by key_of()
  std::vector<sql::TableName> dropped;   // as far as the log still tells

  // Null if there is none.
  const Entry* find(const sql::TableName& table) const;
};

std::string key_of(const sql::TableName& table);

// In the Iceberg catalog, or in another.
std::string own_schema(const TrinoOptions& options, const std::string& catalog = {});
std::string own_table(const TrinoOptions& options, const std::string& name, const std::string& catalog = {});

int64_t seconds_now();

Catalog read_catalog(Client& client, const TrinoOptions& options);
void create_log(Client& client, const TrinoOptions& options);

// Publishes `next`, if the condition holds. False if it doesn't.
bool write_log(Client& client, const TrinoOptions& options, const Catalog& before, const Catalog& next,
               const std::string& condition);

// A SELECT of the one number that is published.
std::string published_number(const TrinoOptions& options);

// A SELECT of an entry's rows. `rows_of` gives that of a table.
std::string select_of(const Catalog& catalog, const Entry& entry,
                      const std::function<std::string(const Entry&)>& rows_of);

// "stored" AS "shown", ...
std::string select_list(const sql::Columns& columns, const std::string& alias = {});
std::string no_rows_of(const sql::Columns& columns);

}  // namespace granary::engine::trino
