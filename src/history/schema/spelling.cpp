#include "history/schema/spelling.hpp"

#include "history/schema/patterns.hpp"

namespace granary::history {
namespace {

using engine::Cell;
using sql::call;
using sql::col;
using sql::Expr;

constexpr int longest_value = 64;

}  // namespace

Texts texts_in(const sql::Rel& rows, const Expr& text) {
  return {rows.project({{place_column, col(place_column)}, {Texts::column, trimmed(text)}})
              .filter(sql::infix(col(Texts::column), "<>", sql::text("")))};
}

Texts staged_texts(const Staged& staged, const std::string& column) {
  std::vector<sql::Rel> parts;
  for (const Piece& piece : staged.pieces) {
    const sql::Column* found = sql::find_column(piece.columns, column);
    if (found == nullptr || !found->type.is(Family::Text)) continue;
    const sql::Rel rows = piece.is_text ? piece.rows.filter(sql::is_null(col(malformed_column))) : piece.rows;
    parts.push_back(texts_in(rows, col(found->name)).rows);
  }
  return {parts.empty() ? sql::Rel() : sql::union_all(std::move(parts)), staged.parts};
}

bool has_row(TableUpdate& update, const sql::Rel& rows, const Expr& condition) {
  return !update.session.query(rows.filter(condition).project({{"found", sql::boolean(true)}}).first(1)).empty();
}

Cell first_text(TableUpdate& update, const Texts& texts, const Expr& condition) {
  const Expr first = sql::aggregate("min", {call("left", {col(Texts::column), sql::integer(longest_value)})});
  return update.session.query(texts.rows.filter(condition).group({}, {{"first", first}})).at(0).at(0);
}

Expr shape_of_text() {
  return call("translate", {col(Texts::column), sql::text("012345678"), sql::text("999999999")});
}

sql::Rel short_texts(const Texts& texts) {
  return texts.rows.filter(sql::infix(call("strlen", {col(Texts::column)}), "<=", sql::integer(longest_value)));
}

}  // namespace granary::history
