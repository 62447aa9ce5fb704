#pragma once

#include <functional>

#include "engine/engine.hpp"

namespace granary::compile {

// Where one step works: its session, and the scratch tables that go when the step ends.
class Workbench {
 public:
  using Warn = std::function<void(const std::string&)>;

  Workbench(engine::Engine& engine, Warn warn) : engine_(engine), warn_(std::move(warn)) {}
  ~Workbench();
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;

  engine::Engine& engine() { return engine_; }
  void warn(const std::string& message) const { warn_(message); }

  engine::Scratch stash(std::string_view purpose, const sql::Rel& rows);

  // Lets a scratch table outlive the step.
  void release(const sql::Rel& stashed) { std::erase(scratch_, stashed->table); }

  // The one row of these aggregates.
  engine::Row summary(const sql::Rel& rows, const sql::Exprs& aggregates);

  // A column name that no tree has yet.
  std::string fresh(std::string_view stem) { return fmt("_{}.{}", stem, ++names_given_); }

  // The first few of `rows`, as "id = 1, city = Oslo; id = 2, ...", for a message. Empty if there are none.
  std::string examples(const sql::Rel& rows);

 private:
  engine::Engine& engine_;
  Warn warn_;
  std::vector<sql::TableName> scratch_;
  int names_given_ = 0;
};

}  // namespace granary::compile
