#include "sources/postgres/publication.hpp"

#include <algorithm>

#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

constexpr int first_to_publish_generated = 18;

std::string writing(const std::string& statement) {
  return fmt("BEGIN READ WRITE; {}; COMMIT", statement);
}

// A table or a partition, as the publication has it.
struct Member {
  uint32_t id = 0;
  std::string name;
  std::string membership;     // empty unless the publication names it
  bool is_published = false;  // under its own id
  bool is_filtered = false;
};

}  // namespace

// The table, or one of the partitions that hold its rows.
struct Publication::Leaf {
  uint32_t id = 0;
  std::string name;
  bool is_logged = false;
  bool has_identity = false;
  bool identity_holds_key = false;
  std::string virtual_column;  // of its identity. That can't be published, which blocks updates too.
  bool is_owned = false;
};

// How far the publication covers a table.
struct Publication::Coverage {
  std::string version;  // empty if there is no publication
  bool has_options = false;
  bool is_by_partition = false;
  bool names_the_table = false;
  std::vector<Member> members;  // that it should have
};

std::string Publication::array_of(const Names& names) const {
  Names quoted;
  for (const std::string& name : names) quoted.push_back(connection_.quote(name));
  return fmt("ARRAY[{}]::name[]", join(quoted));
}

// Not by pg_get_replica_identity_index(), which fails on an index, and may be run before the rows are filtered.
std::vector<Publication::Leaf> Publication::leaves_of(const Relation& table, const Names& key) {
  std::vector<Leaf> leaves;
  for (const Names& row : connection_.look_up(fmt(
           "SELECT oid, oid::regclass, relkind = 'r' AND relpersistence = 'p' AND NOT EXISTS (SELECT FROM pg_inherits "
           "WHERE inhparent = c.oid), relreplident = 'f' OR parts NOTNULL, relreplident = 'f' OR ({} AND {} <@ parts), "
           "(SELECT min(attname::text) FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT "
           "attisdropped AND relreplident = 'f'), pg_has_role(relowner, 'USAGE') FROM pg_class c, LATERAL (SELECT "
           "array_agg(attname) AS parts FROM pg_index, pg_attribute WHERE indrelid = c.oid AND indisvalid AND "
           "CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END "
           "AND indimmediate AND attrelid = c.oid AND attnum = ANY "
           "(indkey[:indnkeyatts - 1])) identity WHERE oid IN ({}) AND relkind <> 'p' ORDER BY 1",
           !key.empty(), array_of(key), family_of(table)))) {
    leaves.push_back({static_cast<uint32_t>(std::stoul(row[0])), row[1], row[2] == "t", row[3] == "t", row[4] == "t",
                      row[5], row[6] == "t"});
  }
  return leaves;
}

void Publication::require_identity(const Relation& table, const Names& key, const std::vector<Leaf>& leaves) {
  Names mends;
  for (const Leaf& leaf : leaves) {
    if (!leaf.virtual_column.empty()) {
      throw failed(fmt("to publish {} would block its updates, as its replica identity has the virtual column '{}'",
                       table.name, leaf.virtual_column),
                   fmt("give it a primary key, and run: ALTER TABLE {} REPLICA IDENTITY DEFAULT;", leaf.name));
    }
    if (!leaf.is_logged) {
      throw failed(
          fmt("the log has no whole record of {}: it is a view, or is foreign, unlogged or inherited from", leaf.name),
          "collect the tables beneath it, or use `extract: watermark` or `full`");
    }
    if (!leaf.identity_holds_key) mends.push_back(fmt("ALTER TABLE {} REPLICA IDENTITY FULL;", leaf.name));
  }
  if (mends.empty()) return;
  throw failed(fmt("{} has no replica identity{}, so the log can't say which row was updated or deleted", table.name,
                   key.empty() ? "" : " that holds " + join(key)),
               "give it a primary key, or as its owner run: " + join(mends, " "));
}

// A new partition inherits a primary key, but no other identity, and is published as soon as its table is. So the
// partitions of a table with no primary key are published one by one, unless an administrator has published it whole.
Publication::Coverage Publication::coverage_of(const Relation& table, const std::vector<Leaf>& leaves) {
  const bool is_unsafe_whole = table.is_partitioned && !table.has_primary_key;
  std::vector<Member> members{{table.id, table.name}};
  Names ids{std::to_string(table.id)};
  for (const Leaf& leaf : is_unsafe_whole ? leaves : std::vector<Leaf>()) {
    members.push_back({leaf.id, leaf.name});
    ids.push_back(std::to_string(leaf.id));
  }
  // As JSON, a row also answers for columns that older servers lack.
  const Rows rows = connection_.look_up(
      fmt("SELECT p.oid || ' ' || p.xmin, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot AND "
          "coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's', pg_has_role(pubowner, 'USAGE'), r.oid, id IN (SELECT "
          "relid FROM pg_get_publication_tables({0}::text)), coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> "
          "'prattrs') NOTNULL FROM pg_publication p CROSS JOIN unnest(ARRAY[{1}]::oid[]) WITH ORDINALITY m(id, place) "
          "LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = id WHERE pubname = {0} ORDER BY place",
          connection_.quote(name_), join(ids)));
  for (size_t i = 0; i < rows.size(); ++i) {
    members[i] = {members[i].id, members[i].name, rows[i][3], rows[i][4] == "t", rows[i][5] == "t"};
  }
  Coverage coverage{.names_the_table = !members[0].membership.empty()};
  if (!rows.empty()) coverage.version = rows[0][0];
  coverage.has_options = !rows.empty() && rows[0][1] == "t";
  const bool may_divide = coverage.names_the_table && rows[0][2] == "t" && std::ranges::all_of(leaves, &Leaf::is_owned);
  coverage.is_by_partition = is_unsafe_whole && (!members[0].is_published || may_divide);
  coverage.members.assign(members.begin() + (coverage.is_by_partition ? 1 : 0),
                          coverage.is_by_partition ? members.end() : members.begin() + 1);
  return coverage;
}

// Empty if the publication is as it should be.
std::string Publication::next_statement(const Relation& table, const Coverage& coverage) const {
  const std::string name = sql::quote_name(name_);
  const std::string options =
      std::string("publish_via_partition_root = true") +
      (connection_.version() < first_to_publish_generated ? "" : ", publish_generated_columns = stored");
  Names missing;
  for (const Member& member : coverage.members) {
    if (!member.is_published && member.membership.empty()) missing.push_back(member.name);
  }
  if (coverage.version.empty()) {
    return fmt("CREATE PUBLICATION {}{} WITH ({})", name, missing.empty() ? "" : " FOR TABLE " + join(missing),
               options);
  }
  if (!coverage.has_options) {
    return fmt("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate', {})", name, options);
  }
  if (!missing.empty()) return fmt("ALTER PUBLICATION {} ADD TABLE {}", name, join(missing));
  const bool is_divided = coverage.is_by_partition && coverage.names_the_table;
  return is_divided ? fmt("ALTER PUBLICATION {} DROP TABLE {}", name, table.name) : "";
}

void Publication::alter(const std::string& statement, const Relation& table) {
  try {
    connection_.run(writing(statement));
  } catch (const Refusal& refusal) {
    connection_.run("ROLLBACK");
    if (refusal.code() != insufficient_privilege) throw;
    throw failed(refusal.cause(), fmt("as a superuser, or as the owner of {} with CREATE on the database, run: {};",
                                      table.name, statement));
  }
}

std::vector<uint32_t> Publication::add(const Relation& table, const Names& key, Position& position) {
  if (table.has_row_security) {
    throw failed(
        fmt("{} has a row-level security policy for this user, which copies obey and the log doesn't", table.name),
        fmt("as a superuser, run: ALTER ROLE {} BYPASSRLS; or use `extract: watermark` or `full`, with "
            "`row_security: accept`",
            sql::quote_name(connection_.user())));
  }
  const std::vector<Leaf> leaves = leaves_of(table, key);
  require_identity(table, key, leaves);
  Coverage coverage = coverage_of(table, leaves);
  for (std::string last, next; !(next = next_statement(table, coverage)).empty() && next != last; last = next) {
    alter(next, table);
    coverage = coverage_of(table, leaves);
  }
  std::string memberships;
  for (const Member& member : coverage.members) {
    if (!member.is_published) {
      throw failed(fmt("the changes of {} are published as those of the table that it is a partition of", table.name),
                   "read that table, and filter it in a model");
    }
    if (member.is_filtered) {
      throw failed(fmt("the publication {} leaves out rows or columns of {}", name_, member.name),
                   fmt("run: ALTER PUBLICATION {0} DROP TABLE {1}; ALTER PUBLICATION {0} ADD TABLE {1};",
                       sql::quote_name(name_), member.name));
    }
    if (coverage.is_by_partition) position.partitions.push_back(member.id);
    (coverage.is_by_partition ? memberships : position.membership) += member.membership;
  }
  position.table = table.id;
  position.publication = coverage.version;
  describe(table, key, memberships, position);
  std::vector<uint32_t> ids(leaves.size());
  std::ranges::transform(leaves, ids.begin(), &Leaf::id);
  return ids;
}

// A partition is attached, dropped or truncated in silence, and a label of an enumeration is renamed so. One that has
// left and returned has a new row in pg_inherits.
void Publication::describe(const Relation& table, const Names& key, const std::string& memberships,
                           Position& position) {
  const Rows rows = connection_.look_up(fmt(
      "SELECT concat((SELECT array_agg((attnum, attname, atttypid, atttypmod, xmin) ORDER BY attnum) FROM pg_attribute "
      "WHERE attrelid = {0} AND attnum > 0), (SELECT array_agg((oid, relreplident, CASE WHEN oid <> {0} THEN "
      "relfilenode END) ORDER BY oid) FROM pg_class WHERE oid IN ({1})), (SELECT array_agg(enumlabel ORDER BY e.oid) "
      "FROM pg_enum e WHERE enumtypid IN (SELECT unnest(ARRAY[t.oid, typelem, typbasetype]) FROM pg_attribute JOIN "
      "pg_type t ON t.oid = atttypid WHERE attrelid = {0})), (SELECT array_agg((inhrelid, xmin) ORDER BY inhrelid) "
      "FROM pg_inherits WHERE inhparent IN ({1}))), (SELECT coalesce(min(indexrelid), 0) FROM pg_index WHERE indrelid "
      "= {0} AND indisunique AND indimmediate AND indisvalid AND indpred ISNULL AND indexprs ISNULL AND ARRAY(SELECT "
      "attname FROM pg_attribute WHERE attrelid = {0} AND attnum = ANY (indkey[:indnkeyatts - 1])) <@ {2})",
      table.id, family_of(table), array_of(key)));
  position.shape = digest(rows.at(0)[0] + memberships);
  position.unique_index = static_cast<uint32_t>(std::stoul(rows[0][1]));
}

void Publication::stop_blocking(const Relation& table, const Error& error) {
  Names ids;
  for (const Leaf& leaf : leaves_of(table, {})) {
    if (leaf.is_logged && (!leaf.has_identity || !leaf.virtual_column.empty())) ids.push_back(std::to_string(leaf.id));
  }
  if (ids.empty()) return;
  ids.push_back(std::to_string(table.id));
  for (const Names& row : connection_.run(
           fmt("SELECT prrelid, prrelid::regclass, pg_has_role(pubowner, 'USAGE') FROM pg_publication p JOIN "
               "pg_publication_rel ON prpubid = p.oid WHERE pubname = {} AND prrelid IN ({})",
               connection_.quote(name_), join(ids)))) {
    if (row[2] == "f") {
      throw failed(
          fmt("{}\n  until then the source's own updates and deletes of it fail, unless the publication's owner "
              "runs: ALTER PUBLICATION {} DROP TABLE {};",
              error.what(), sql::quote_name(name_), row[1]));
    }
    remove(static_cast<uint32_t>(std::stoul(row[0])));
  }
}

void Publication::remove(uint32_t table) {
  for (const Names& row :
       connection_.run(fmt("SELECT prrelid::regclass FROM pg_publication p JOIN pg_publication_rel ON "
                           "prpubid = p.oid WHERE pubname = {} AND prrelid = {} AND pg_has_role(pubowner, 'USAGE')",
                           connection_.quote(name_), table))) {
    alter(fmt("ALTER PUBLICATION {} DROP TABLE {}", sql::quote_name(name_), row[0]), {.name = row[0]});
  }
}

void Publication::drop() {
  const Rows owned = connection_.run(fmt(
      "SELECT FROM pg_publication WHERE pubname = {} AND pg_has_role(pubowner, 'USAGE')", connection_.quote(name_)));
  if (!owned.empty()) connection_.run(writing("DROP PUBLICATION " + sql::quote_name(name_)));
}

}  // namespace granary::sources::postgres
