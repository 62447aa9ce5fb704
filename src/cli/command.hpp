#pragma once

#include <cstdint>
#include <map>

#include "base/text.hpp"

// Commands are declared as data, so that only command_line.cpp sees the parsing library.
namespace granary::cli {

enum class Arity : uint8_t { Flag, Optional, Required, Many };

struct Parameter {
  std::string name;  // "--select" for an option, "TABLE" for a positional argument
  Arity arity = Arity::Flag;
  std::string help;
  std::string value_name;  // for an option that takes a value
  std::string implied;     // the value of an option that may be given without one
};

// What was given, by parameter name.
class Arguments {
 public:
  void set(const std::string& name, const Names& values) { given_[name] = values; }

  bool has(const std::string& name) const { return given_.contains(name); }
  Names all(const std::string& name) const { return has(name) ? given_.at(name) : Names(); }
  std::string get(const std::string& name, const std::string& fallback = {}) const {
    return has(name) ? given_.at(name).back() : fallback;
  }

 private:
  std::map<std::string, Names> given_;
};

struct Command {
  std::string name;  // "run", or "quarantine retry" for one under another
  std::string summary;
  std::vector<Parameter> parameters;  // beside --project and --now
  Names examples;
  int (*run)(const Arguments&) = nullptr;  // returns the exit status
};

}  // namespace granary::cli
