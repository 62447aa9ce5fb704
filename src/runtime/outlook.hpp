#pragma once

#include "load/decision.hpp"
#include "runtime/runtime.hpp"

namespace granary::runtime {

struct Prospect {
  enum class Need : uint8_t { None, Update, Rebuild };
  Need need = Need::None;
  std::string reason;
};

// What a load would have to do for the models, as their feeds are published. It reads no table.
class Outlook {
 public:
  Outlook(Runtime& runtime, Instant clock) : runtime_(runtime), clock_(runtime.clock_at(clock)) {}

  // Passes over what was collected after these marks.
  void look_back_to(const catalog::Marks& sources) { marks_ = sources; }

  // For one model, whatever its inputs have yet to do.
  load::Decision decision(const plan::Node& node);

  // For each model: none has a need in a warehouse that is up to date. It takes an input that has to load for one that
  // will change.
  std::map<sql::TableName, Prospect> prospects();

  const history::TableStatus& source(const sql::TableName& table);

 private:
  load::Standing standing_of(const sql::TableName& table);

  Runtime& runtime_;
  plan::Clock clock_;
  std::optional<catalog::Marks> marks_;
  std::map<sql::TableName, history::TableStatus> sources_;
};

// Binds the model over these shapes to tell what it reads. One that can't be bound may read anything.
load::ColumnsRead columns_read_by(Runtime& runtime, const plan::Node& node, plan::ShapeOf shape_of,
                                  const plan::Clock& clock);

}  // namespace granary::runtime
