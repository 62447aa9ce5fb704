#pragma once

#include "history/schema/profile.hpp"
#include "sql/expr.hpp"

namespace granary::history {

// How a column's values are written, as far as they have shown it.
struct Spelling {
  char mark = 0;  // of decimals, or either_mark; 0 for plain numerals
  bool of_amounts = false;
  std::string unit;  // of those
  Names formats;     // of dates and times

  // As StoredColumn::spelling has it.
  static Spelling from_text(std::string_view text);
  std::string text() const;
};

// Exact conversions of one table's values. Each gives NULL where the type can't hold the value unchanged.
class Converter {
 public:
  Converter(std::string timezone, const project::FileSettings& settings)
      : timezone_(std::move(timezone)), decimal_(settings.decimal), date_format_(settings.date_format) {}

  // For a column with this StoredColumn::spelling. The table's settings come first.
  Converter spelled(std::string_view spelling) const;

  // A value as the source gave it, so a timestamp with no zone is on the source's clock. A profile of a text's values,
  // and whether its type was declared, go in `hints`.
  struct Hints {
    const Profile* values = nullptr;
    bool declared = true;  // 007 may then be a number, and 1 a boolean
  };
  sql::Expr from_source(const sql::Expr& value, const sql::Type& from, const sql::Type& to, Hints hints) const;

  // The same as a TIMESTAMP that places it in history, for which a microsecond is near enough.
  sql::Expr instant_from_source(const sql::Expr& value, const sql::Type& from) const;

  // A value of the PSA, so a timestamp is in UTC.
  sql::Expr retyped(const sql::Expr& value, const sql::Type& from, const sql::Type& to) const;

  // The same for comparing it: as a TIMESTAMP, a finer time is cut.
  sql::Expr from_store(const sql::Expr& value, const sql::Type& from, const sql::Type& to) const;

  sql::Expr to_utc(const sql::Expr& local, const sql::Type& type = "TIMESTAMP") const;
  sql::Expr to_local(const sql::Expr& utc, const sql::Type& type = "TIMESTAMP") const;

 private:
  char mark() const { return decimal_.value_or(spelling_.mark); }
  sql::Expr from_typed(const sql::Expr& value, const sql::Type& from, const sql::Type& to, Hints hints) const;
  sql::Expr from_text(const sql::Expr& text, const sql::Type& type, Hints hints) const;
  sql::Expr numeral_in(const sql::Expr& text) const;
  sql::Expr number_as_text(const sql::Expr& number) const;
  sql::Expr number_from_text(const sql::Expr& text, const sql::Type& type, bool declared) const;
  sql::Expr time_from_iso(const sql::Expr& text, const sql::Type& type) const;
  sql::Expr time_from_text(const sql::Expr& text, const sql::Type& type) const;
  sql::Expr nested_from_text(const sql::Expr& text, const sql::Type& type, Hints hints) const;

  std::string timezone_;
  std::optional<char> decimal_;
  std::optional<Text> date_format_;
  Spelling spelling_;
};

// Text from which from_source() gets the value back.
sql::Expr as_text(const sql::Expr& value, const sql::Type& type);

// Whether there was a value, and its conversion lost it. Blank text counts as none.
sql::Expr was_lost(const sql::Expr& value, const sql::Type& type, const sql::Expr& converted);

// "qty: 'many' doesn't fit INTEGER"
sql::Expr misfit_reason(const std::string& column, const sql::Expr& text, const std::string& wanted);

}  // namespace granary::history
