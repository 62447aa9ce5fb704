#include "plan/derive/slices.hpp"

#include <utility>

#include "plan/feed.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::Rel;

constexpr int64_t starts_in_a_slice = 16;

// The query may filter out, above its join, the rows for which a key can't be worked out.
Expr guarded(const Expr& key) {
  const bool raises = sql::any_node(key, [](const sql::ExprNode& node) { return node.name == "error"; });
  return key->kind == sql::ExprKind::Column || raises ? key : sql::call("try", {key});
}

// Whether equal values of the two types stay equal in one column, as '01' and 1 would not.
bool are_alike(const std::string& a, const std::string& b) {
  const Names integers{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
  return a == b || (contains(integers, a) && contains(integers, b));
}

struct Side {
  Timed timed;  // with no `until` if only its start matters
  Fields key;   // under the same names on both sides
};

class Slicer {
 public:
  Slicer(engine::ScratchSpace& scratch, const Timed& ours, const Timed& theirs, const Matches& matches)
      : scratch_(scratch), ours_{ours}, theirs_{theirs} {
    for (const Match& match : without_null_cases(matches)) {
      const std::string name = fmt("_slice.key{}", ours_.key.size());
      ours_.key.push_back({name, guarded(match.ours)});
      theirs_.key.push_back({name, guarded(match.theirs)});
    }
  }

  Sliced result() {
    if (!find_slices()) return {ours_.timed, theirs_.timed};
    const Copies ours = copies(ours_);
    const Copies theirs = copies(theirs_);
    const Expr same = sql::eq(ours.slice, theirs.slice);
    if (ours.timed.until.empty()) return {ours.timed, theirs.timed, {same}};
    // A pair meets first in a slice that is the first of either. Written with OR, a left join would try all pairs.
    const Expr is_first = sql::eq(ours.slice, ours.first);
    const Expr is_either_first = sql::infix(is_first, ">=", sql::infix(theirs.slice, ">", theirs.first));
    return {ours.timed, theirs.timed, {same, is_either_first}, is_first};
  }

 private:
  struct Copies {
    Timed timed;
    Expr first;
    Expr slice;
  };

  static Rel crowded_keys(const Rel& rows, const Fields& key) {
    const std::string count = "_slice.rows";
    return rows.group(key, {{count, sql::count_rows()}})
        .filter(sql::infix(col(count), ">", sql::integer(uncrowded_rows)))
        .without({count});
  }

  // Rows that never end all meet, so no pair of them is tried in vain.
  Rel their_crowded_keys() const {
    return crowded_keys(theirs_.timed.rows.filter(sql::infix(col(theirs_.timed.until), "<", end_of_time())),
                        theirs_.key);
  }

  void drop_unlike_keys() {
    const sql::Columns ours = scratch_.engine().describe(ours_.timed.rows.project(ours_.key));
    const sql::Columns theirs = scratch_.engine().describe(theirs_.timed.rows.project(theirs_.key));
    for (auto i = std::ssize(ours); i-- > 0;) {
      if (are_alike(ours[static_cast<size_t>(i)].type, theirs[static_cast<size_t>(i)].type)) continue;
      for (Side* side : {&ours_, &theirs_}) side->key.erase(side->key.begin() + i);
    }
  }

  // A slice ends once both sides have started some rows, so a long row is copied only as often as it is worth.
  bool find_slices() {
    if (ours_.key.empty() || scratch_.engine().query(their_crowded_keys().first(1)).empty()) return false;
    drop_unlike_keys();
    if (ours_.key.empty()) return false;
    for (Side* side : {&ours_, &theirs_}) side->timed.rows = scratch_.stash("crowded", side->timed.rows).rows;
    const Rel our_keys = crowded_keys(ours_.timed.rows, ours_.key);
    const Names& key = our_keys.columns();
    const Rel crowded = sql::matching(sql::JoinKind::Semi, our_keys, their_crowded_keys(), key, true);
    const Names sides{"_slice.ours", "_slice.theirs"};
    std::vector<Rel> bounds;
    for (const Side* side : {&ours_, &theirs_}) {
      for (const std::string& bound : {side->timed.from, side->timed.until}) {
        if (bound.empty()) continue;
        const bool starts = bound == side->timed.from;
        Fields fields = side->key;
        fields.insert(fields.end(), {{at_, col(bound)},
                                     {sides[0], sql::integer(starts && side == &ours_ ? 1 : 0)},
                                     {sides[1], sql::integer(starts && side == &theirs_ ? 1 : 0)}});
        bounds.push_back(side->timed.rows.project(fields));
      }
    }
    Fields sums;
    sql::Exprs so_far;
    for (const std::string& side : sides) {
      sums.push_back({side, sql::aggregate("sum", {col(side)})});
      so_far.push_back(sql::over(sums.back().value, sql::cols(key), {{col(at_)}}, sql::rows_so_far()));
    }
    const Expr started = sql::cast(sql::call("least", {col("_slice.a"), col("_slice.b")}), "BIGINT");
    const engine::Scratch slices =
        scratch_.stash("slices", sql::matching(sql::JoinKind::Semi, sql::union_all(bounds), crowded, key, true)
                                     .group(sql::fields_of(concat(key, {at_})), sums)
                                     .window({{"_slice.a", so_far[0]}, {"_slice.b", so_far[1]}})
                                     .with({{number_, sql::infix(started, "//", sql::integer(starts_in_a_slice))}})
                                     .select(concat(key, {at_, number_})));
    slices_ = slices.rows;
    return slices.count > 0;
  }

  // Adds the number of the slice that holds `bound`. A key that is not crowded has just one.
  Rel with_slice(const Rel& rows, const Fields& key, const std::string& bound, const Expr& slice) const {
    sql::Exprs same{sql::eq(col(bound), col(at_))};
    for (const sql::Field& part : key) same.push_back(sql::same(part.value, col(part.name)));
    return rows.join(sql::JoinKind::Left, slices_, sql::all_of(same))
        .with({{slice->name, sql::coalesce({col(number_), sql::integer(0)})}})
        .without(slices_.columns());
  }

  Copies copies(const Side& side) {
    Timed timed = side.timed;
    const Expr first = col(scratch_.fresh("first"));
    timed.rows = with_slice(timed.rows, side.key, timed.from, first);
    if (timed.until.empty()) return {timed, first, first};
    const Expr slice = col(scratch_.fresh("slice"));
    timed.rows = with_slice(timed.rows, side.key, timed.until, slice)
                     .with({{slice->name, sql::call("unnest", {sql::call("generate_series", {first, slice})})}});
    // Stored, so that the engine sees plain columns to hash.
    timed.rows = scratch_.stash("sliced", timed.rows).rows;
    return {timed, first, slice};
  }

  engine::ScratchSpace& scratch_;
  Side ours_;
  Side theirs_;
  std::string at_ = "_slice.at";
  std::string number_ = "_slice.number";
  Rel slices_;  // the key, at_ and number_, for every bound of a crowded key's rows
};

}  // namespace

Expr Sliced::meet(sql::Exprs conditions) const {
  conditions.insert(conditions.end(), same_slice.begin(), same_slice.end());
  return sql::all_of(std::move(conditions));
}

Sliced sliced_by_interval(engine::ScratchSpace& scratch, const Timed& ours, const Timed& theirs,
                          const Matches& matches) {
  return Slicer(scratch, ours, theirs, matches).result();
}

Sliced sliced_by_start(engine::ScratchSpace& scratch, Timed ours, const Timed& theirs, const Matches& matches) {
  const std::string until = std::exchange(ours.until, {});
  Sliced sliced = Slicer(scratch, ours, theirs, matches).result();
  sliced.ours.until = until;
  return sliced;
}

}  // namespace granary::plan
