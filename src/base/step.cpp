#include "base/step.hpp"

#include "base/text.hpp"

namespace granary {

std::string failure_line(const StepResult& step) {
  return fmt("{}: {}: {}", step.status == StepStatus::Broken ? "error" : "stopped", step.name, step.error);
}

std::string warning_line(const std::string& step, const std::string& message) {
  return step.empty() ? "warning: " + message : fmt("warning: {}: {}", step, message);
}

}  // namespace granary
