#pragma once

#include "analysis/attribute.hpp"
#include "plan/bind/parsed_query.hpp"
#include "sql/expr.hpp"

namespace granary::analysis {

// A measure that is one aggregate: any but a ratio.
struct Part {
  const project::Measure* measure = nullptr;
  sql::Expr argument;  // over the fact's columns, spelled as they are written; null to count rows
  std::string column;  // which no other part of the project has
};

// A fact, and what is wanted of it.
struct Subject {
  const project::Model* fact = nullptr;
  std::vector<Part> parts;

  bool has(project::MeasureKind kind) const;
};

// A measure that was asked for.
struct Output {
  std::string heading;
  Names parts;  // their columns: one, or a ratio's two
};

// What a report or a cube asks, with every name resolved. It refers to the project, which must outlive it.
struct Question {
  Attributes groups;
  std::vector<Output> outputs;
  std::vector<Subject> subjects;
  Attributes filtered;    // what the conditions read
  sql::Exprs conditions;  // over the ids of those; all must hold

  // The groups and the filtered, each once.
  Attributes attributes() const;
  Names group_headings() const;
};

// Its functions throw an Error of kind Invalid for a name that is unknown, ambiguous or out of a measure's reach.
class QuestionReader {
 public:
  QuestionReader(const project::Project& project, engine::Syntax& syntax, ColumnsOf columns_of)
      : project_(project), syntax_(syntax), columns_of_(std::move(columns_of)) {}

  Question read(const std::vector<Text>& measures, const std::vector<Text>& by) const;
  void add_filter(Question& question, const Text& predicate, const plan::Clock& clock) const;

 private:
  std::string add_part(Question& question, const project::Model& fact, const project::Measure& measure) const;
  void require_reach(const Question& question, const Attribute& attribute) const;

  const project::Project& project_;
  engine::Syntax& syntax_;
  ColumnsOf columns_of_;
};

}  // namespace granary::analysis
