#pragma once

#include "load/decision.hpp"
#include "runtime/runtime.hpp"

namespace granary::runtime {

struct Prospect {
  enum class Need : uint8_t { None, Update, Rebuild };
  Need need = Need::None;
  std::string reason;
};

// What a load would have to do for each model, given these marks of the sources: none need it in a warehouse that is
// up to date. It reads no table, so it takes an input that has to load for one that will change.
std::map<sql::TableName, Prospect> outlook(Runtime& runtime, const catalog::Marks& sources, Instant clock);

catalog::Marks source_marks(Runtime& runtime);

}  // namespace granary::runtime
