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
bool are_alike(const sql::Columns& pair) {
  // The widest have no integer type in common.
  const auto is_narrow = [](const sql::Type& type) { return type.is(sql::Family::Integer) && type.digits() <= 20; };
  return pair[0].type == pair[1].type || (is_narrow(pair[0].type) && is_narrow(pair[1].type));
}

struct Side {
  Timed timed;    // with no `until` if only its start matters
  Fields key;     // under the same names on both sides
  Rel uncrowded;  // the rows of `timed` before they are stored
};

class Slicer {
 public:
  Slicer(Stages& stages, const Timed& ours, const Timed& theirs, const Matches& matches)
      : stages_(stages), ours_{ours}, theirs_{theirs} {
    for (const Match& match : without_null_cases(matches)) {
      const std::string name = fmt("_slice.key{}", ours_.key.size());
      ours_.key.push_back({name, guarded(match.ours)});
      theirs_.key.push_back({name, guarded(match.theirs)});
    }
  }

  Sliced result(const Guard& is_worth_it) {
    if (ours_.key.empty()) return {ours_.timed, theirs_.timed};
    sql::Exprs guards;
    if (is_worth_it) guards.push_back(is_worth_it);
    if (!is_worth_it && stages_.is_stored(theirs_.timed.rows))
      guards.push_back(stages_.more_than(theirs_.timed.rows, uncrowded_rows, they_end()));
    guards.push_back(stages_.any(their_crowded_keys()));
    is_crowded_ = sql::all_of(guards);
    for (Side* side : {&ours_, &theirs_}) {
      side->uncrowded = side->timed.rows;
      side->timed.rows = stages_.store("crowded", side->uncrowded);
    }
    drop_unlike_keys();
    find_slices();
    is_sliced_ = sql::all_of({is_crowded_, stages_.any(slices_)});
    const auto if_sliced = [&](const Expr& test) { return sql::if_else(is_sliced_, test, sql::boolean(true)); };
    const Copies ours = copies(ours_);
    const Copies theirs = copies(theirs_);
    const Expr same = sql::eq(ours.slice, theirs.slice);
    if (ours.timed.until.empty()) return {ours.timed, theirs.timed, {if_sliced(same)}};
    // A pair meets first in a slice that is the first of either. Written with OR, a left join would try all pairs.
    const Expr is_first = sql::eq(ours.slice, ours.first);
    const Expr is_either_first = sql::infix(is_first, ">=", sql::infix(theirs.slice, ">", theirs.first));
    return {ours.timed, theirs.timed, {if_sliced(sql::all_of({same, is_either_first}))}, if_sliced(is_first)};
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
  Expr they_end() const { return sql::infix(col(theirs_.timed.until), "<", end_of_time()); }

  Rel their_crowded_keys() const { return crowded_keys(theirs_.timed.rows.filter(they_end()), theirs_.key); }

  void drop_unlike_keys() {
    for (size_t i = 0; i < ours_.key.size(); ++i) {
      const Rel pair = ours_.timed.rows.project({{"ours", ours_.key[i].value}})
                           .join(sql::JoinKind::Inner, theirs_.timed.rows.project({{"theirs", theirs_.key[i].value}}),
                                 sql::boolean(true));
      const Guard is_alike = stages_.has_types(pair, "the two sides of the key have like types", are_alike);
      for (Side* side : {&ours_, &theirs_})
        side->key[i].value = sql::if_else(is_alike, side->key[i].value, sql::integer(0));
    }
  }

  // A slice ends once both sides have started some rows, so a long row is copied only as often as it is worth.
  void find_slices() {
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
    slices_ = stages_.store("slices", sql::matching(sql::JoinKind::Semi, sql::union_all(bounds), crowded, key, true)
                                          .group(sql::fields_of(concat(key, {at_})), sums)
                                          .window({{"_slice.a", so_far[0]}, {"_slice.b", so_far[1]}})
                                          .with({{number_, sql::infix(started, "//", sql::integer(starts_in_a_slice))}})
                                          .select(concat(key, {at_, number_})));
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
    const Expr first = col(stages_.fresh("first"));
    Expr slice = first;
    timed.rows = with_slice(timed.rows, side.key, timed.from, first);
    Fields one_slice{{first->name, sql::integer(0)}};
    if (!timed.until.empty()) {
      slice = col(stages_.fresh("slice"));
      timed.rows = with_slice(timed.rows, side.key, timed.until, slice)
                       .with({{slice->name, sql::call("unnest", {sql::call("generate_series", {first, slice})})}});
      // Stored, so that the engine sees plain columns to hash.
      timed.rows = stages_.store("sliced", timed.rows);
      one_slice.push_back({slice->name, sql::integer(0)});
    }
    const Rel unsliced = stages_.choose("unsliced", is_crowded_, side.timed.rows, side.uncrowded).with(one_slice);
    timed.rows = stages_.choose("side", is_sliced_, timed.rows, unsliced);
    return {timed, first, slice};
  }

  Stages& stages_;
  Guard is_crowded_;  // some key of theirs is
  Guard is_sliced_;   // and of ours too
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

Sliced sliced_by_interval(Stages& stages, const Timed& ours, const Timed& theirs, const Matches& matches,
                          const Guard& is_worth_it) {
  return Slicer(stages, ours, theirs, matches).result(is_worth_it);
}

Sliced sliced_by_start(Stages& stages, Timed ours, const Timed& theirs, const Matches& matches,
                       const Guard& is_worth_it) {
  const std::string until = std::exchange(ours.until, {});
  Sliced sliced = Slicer(stages, ours, theirs, matches).result(is_worth_it);
  sliced.ours.until = until;
  return sliced;
}

}  // namespace granary::plan
