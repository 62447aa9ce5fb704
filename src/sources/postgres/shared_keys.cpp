#include "sources/postgres/shared_keys.hpp"

#include "sources/connector.hpp"
#include "sql/print.hpp"

namespace granary::sources::postgres {
namespace {

using sql::col;

constexpr size_t keys_in_a_statement = 100'000;

}  // namespace

SharedKeys::SharedKeys(engine::Database& session, std::string table, Names key)
    : session_(session),
      table_(std::move(table)),
      key_(std::move(key)),
      notes_(session, "keys", {{line_column, "BIGINT"}, {"key", "VARCHAR"}, {"gain", "INTEGER"}}) {}

void SharedKeys::note(int64_t line, const Names& values, int gain) {
  Names literals;
  for (const std::string& value : values) literals.push_back(enclosed(value, '\''));
  notes_.add(line);
  notes_.add_text(join(literals));
  notes_.add<int32_t>(gain);
  notes_.end_row();
  has_losses_ = has_losses_ || gain < 0;
}

sql::Rel SharedKeys::doubtful_lines(const LazyConnection& server, int64_t truncated) {
  if (!has_losses_) return {};
  const sql::Rel notes = notes_.rows().rows.filter(sql::infix(col(line_column), ">", sql::integer(truncated)));
  const sql::Expr gained = sql::aggregate("sum", {col("gain")});
  const sql::Expr peak = sql::call("greatest", {sql::aggregate("max", {col("so_far")}), sql::integer(0)});
  const engine::Rows losers = session_.query(
      notes.window({{"so_far", sql::over(gained, {col("key")}, {{col(line_column)}}, sql::rows_so_far())}})
          .group(sql::fields_of({"key"}),
                 {{"fall", sql::infix(peak, "-", gained)}, {"least", sql::aggregate("min", {col("gain")})}})
          .filter(sql::infix(col("least"), "<", sql::integer(0))));
  engine::ScratchWriter shared(session_, "shared", {{"key", "VARCHAR"}});
  bool has_shared = false;
  for (size_t first = 0; first < losers.size(); first += keys_in_a_statement) {
    const auto some = std::span(losers).subspan(first, std::min(keys_in_a_statement, losers.size() - first));
    for (const size_t index : shared_among(server(), some)) {
      shared.add_text(*some[index][0]);
      shared.end_row();
      has_shared = true;
    }
  }
  if (!has_shared) return {};
  return sql::matching(sql::JoinKind::Semi, notes, shared.rows().rows, {"key"}).select({line_column});
}

// Each has a key, and how many more rows it had at its peak than it has now.
std::vector<size_t> SharedKeys::shared_among(Connection& server, std::span<const engine::Row> keys) const {
  Names typed;  // a first row, from which the literals take their types
  Names names;
  Names equalities;
  for (const std::string& column : key_) {
    typed.push_back(fmt("(NULL::{}).{}", table_, sql::quote_name(column)));
    names.push_back(fmt("part{}", names.size()));
    equalities.push_back(fmt("t.{} = k.{}", sql::quote_name(column), names.back()));
  }
  Names rows{fmt("(-1, 0, {})", join(typed))};
  for (const engine::Row& key : keys) rows.push_back(fmt("({}, {}, {})", rows.size() - 1, *key[1], *key[0]));
  std::vector<size_t> shared;
  for (const Names& row : server.run(
           fmt("SELECT k.place FROM (VALUES {}) k(place, fall, {}) LEFT JOIN {} t ON {} GROUP BY k.place, k.fall "
               "HAVING count(t.{}) + k.fall > 1",
               join(rows), join(names), table_, join(equalities, " AND "), sql::quote_name(key_.front())))) {
    shared.push_back(std::stoul(row[0]));
  }
  return shared;
}

}  // namespace granary::sources::postgres
