#pragma once

#include <set>

#include "compile/parsed_query.hpp"
#include "project/project.hpp"
#include "sql/rel.hpp"

namespace granary::compile {

using TableNames = std::vector<sql::TableName>;

// A model, and what its text alone says about its place in the project.
struct Node {
  const project::Model* model = nullptr;
  ParsedQuery query;        // none for a date dimension
  TableNames reads;         // what its SQL names, with a role's view counted as its dimension
  TableNames inputs;        // whose failure stops it: those, and the dimensions of its roles
  TableNames feeds;         // whose changes it follows: what it reads or, for a dimension, the sources under that
  std::string fingerprint;  // of all in the project that decides its rows

  const sql::TableName& name() const { return model->name; }
  bool is(project::ModelKind kind) const { return model->kind == kind; }
};

// A dimension under the name of a role.
struct RoleView {
  sql::TableName view;
  sql::TableName dimension;
  std::string key;

  // The first of the dimension's columns is its surrogate key.
  sql::Rel rows(const Names& dimension_columns) const;
};

// None for a role that is named after its dimension.
std::optional<RoleView> role_view(const std::string& role, const sql::TableName& dimension);

// The models of a project and the tables that they read. It refers to the project, which must outlive it.
class Graph {
 public:
  // Throws an Error of kind Invalid for an unknown table, a table of the wrong layer, a cycle, and all else that
  // needs no source's columns.
  Graph(const project::Project& project, engine::Syntax& syntax);

  const project::Project& project() const { return project_; }

  // Every model comes after its inputs, but a date dimension comes after the facts, whose dates it covers.
  const std::vector<const Node*>& order() const { return order_; }
  const TableNames& sources() const { return sources_; }
  const std::vector<RoleView>& views() const { return views_; }

  // Null for what is no model, or no view.
  const Node* find(const sql::TableName& table) const;
  const RoleView* find_view(const sql::TableName& written) const;

  // A source table or a model, as a user names it on the command line.
  sql::TableName resolve(const std::string& name) const;

  // The tables named and all their inputs; every table for no names.
  std::set<sql::TableName> selection(const Names& names) const;

 private:
  sql::TableName table_read(const Node& node, const TableUse& use) const;
  void visit(Node& node, std::vector<const Node*>& path);
  void complete(Node& node);
  void refuse_under_history(const Node& dimension, const Node& node) const;
  Names all_names() const;

  const project::Project& project_;
  TableNames sources_;
  std::map<sql::TableName, Node> nodes_;
  std::map<std::string, sql::TableName> by_lower_name_;
  std::vector<const Node*> order_;
  std::vector<RoleView> views_;
};

}  // namespace granary::compile
