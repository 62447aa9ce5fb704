#pragma once

#include "analysis/question.hpp"

namespace granary::analysis {

// How the rows of a fact fall into periods, for its `last` measures.
class Periods {
 public:
  // The subject has such a measure. Throws an Error of kind Invalid if nothing dates the fact's rows.
  Periods(const project::Project& project, const Subject& subject);

  // The fact's column.
  const Attribute& column() const { return column_; }

  // Whether the attribute tells which periods are meant, as opposed to which members.
  bool is_date(const Attribute& attribute) const;

  // The ids of those among `attributes` that do.
  Names dates_among(const Attributes& attributes) const;

 private:
  Attribute column_;
  Names roles_;
  Names columns_;
};

}  // namespace granary::analysis
