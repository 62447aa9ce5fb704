#pragma once

#include "psa/profile.hpp"
#include "sql/expr.hpp"

namespace granary::psa {

// Exact conversions of one table's values. Each gives NULL where the type can't hold the value unchanged.
class Converter {
 public:
  Converter(std::string timezone, const project::FileSettings& spelling)
      : timezone_(std::move(timezone)), spelling_(spelling) {}

  // A value as the source gave it, so a timestamp with no zone is on the source's clock. A profile of a text's values,
  // and whether its type was declared, go in `hints`.
  struct Hints {
    const Profile* values = nullptr;
    bool declared = true;  // 007 may then be a number, and 1 a boolean
  };
  sql::Expr from_source(const sql::Expr& value, const std::string& from, const std::string& to, Hints hints) const;

  // A value of the PSA, so a timestamp is in UTC.
  sql::Expr from_store(const sql::Expr& value, const std::string& from, const std::string& to) const;

  sql::Expr to_utc(const sql::Expr& local) const;
  sql::Expr to_local(const sql::Expr& utc) const;

 private:
  sql::Expr number_from_text(const sql::Expr& text, const std::string& type, bool declared) const;
  sql::Expr time_from_text(const sql::Expr& text, const std::string& type) const;

  std::string timezone_;
  const project::FileSettings& spelling_;
};

// Text from which from_source() gets the value back.
sql::Expr as_text(const sql::Expr& value, const std::string& type);

// Whether there was a value, and its conversion lost it. Blank text counts as none.
sql::Expr was_lost(const sql::Expr& value, const std::string& type, const sql::Expr& converted);

// "qty: 'many' doesn't fit INTEGER"
sql::Expr misfit_reason(const std::string& column, const sql::Expr& text, const std::string& type);

}  // namespace granary::psa
