#pragma once

#include "history/intake/staging.hpp"

// Works out from a column's values how its numbers or dates are written, where they allow only one reading.
namespace granary::history {

// Values of one column, as trimmed text.
struct Texts {
  static inline const std::string column = working_prefix + "text";

  sql::Rel rows;                      // with that and place_column; null if none came as text
  std::span<const StagedPart> parts;  // that they are from, unless they are of the history
};

Texts texts_in(const sql::Rel& rows, const sql::Expr& text);
Texts staged_texts(const Staged& staged, const std::string& column);

bool has_row(TableUpdate& update, const sql::Rel& rows, const sql::Expr& condition);

// The start of the least of them for which a condition over Texts::column holds.
engine::Cell first_text(TableUpdate& update, const Texts& texts, const sql::Expr& condition);

// With each digit as a 9. Only short texts can be numbers or dates.
sql::Expr shape_of_text();
sql::Rel short_texts(const Texts& texts);

struct Reading {
  Profile values;  // as the column's spelling reads them
  // If some can't be read:
  std::string obstacle;
  std::string setting;  // what to do about it, unless declaring `type` is enough
  std::string type;     // that they would have then, as a project writes it
  bool is_of_dates = false;
};

// Each adds to the column's spelling. They throw if a new file is written the other way than the column has been, and
// has values that would be misread.
Reading read_numbers(TableUpdate& update, const Texts& texts, const Profile& values, StoredColumn& column);
Reading read_dates(TableUpdate& update, const Texts& texts, const Profile& values, StoredColumn& column);

// Whether some are like 1.234, and none shows that its point marks decimals.
bool may_be_thousands(const Profile& values);

}  // namespace granary::history
