#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace granary {

// Counts the collects of a warehouse, from 1.
using Batch = int64_t;

enum class StepStatus : uint8_t { Done, Unchanged, Broken, Stopped };

constexpr std::string_view to_text(StepStatus status) {
  switch (status) {
    case StepStatus::Done:
      return "done";
    case StepStatus::Unchanged:
      return "unchanged";
    case StepStatus::Broken:
      return "broken";
    case StepStatus::Stopped:
      return "stopped";
  }
  return {};
}

// How one step ended: the collect of a source table, or the load of a model.
struct StepResult {
  std::string name;  // its table: "crm.customers", "dw.dim_customer"
  StepStatus status = StepStatus::Unchanged;
  int64_t rows_read = 0;
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t quarantined = 0;
  std::optional<int64_t> drifted;  // under `reconcile`: the changes that an ordinary run would have missed
  double seconds = 0;
  std::string error;     // why it is broken or stopped
  std::string strategy;  // for a model that ran: "incremental" or "full"
  std::string reason;    // why it took that strategy
};

struct RunResult {
  Batch batch = 0;
  std::vector<StepResult> steps;
};

// As commands and the server tell of a step that is broken or stopped, and of a warning.
std::string failure_line(const StepResult& step);
std::string warning_line(const std::string& step, const std::string& message);

// Hears of work as it goes. Steps run in parallel, so calls may come from several threads at once.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void step_started(const std::string& /*step*/) {}
  virtual void step_ended(const std::string& /*step*/) {}
  virtual void warn(const std::string& /*step*/, const std::string& /*message*/) {}
};

}  // namespace granary
