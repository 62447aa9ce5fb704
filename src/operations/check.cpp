#include "operations/operations.hpp"
#include "runtime/bindings.hpp"

namespace granary::operations {

void check(runtime::Runtime& runtime) {
  runtime.validate();
  plan::Bindings bindings = runtime::bindings_of(runtime);
  const auto warn_unless_invalid = [&](const sql::TableName& table) {
    try {
      bindings.shape_of(table);
    } catch (const Error& error) {
      if (error.failure() == Failure::Invalid) throw;
      runtime.context().listener.warn(table.text(), fmt("not checked in full, because {}", error.what()));
    }
  };
  for (const sql::TableName& table : runtime.graph().sources()) warn_unless_invalid(table);
  for (const plan::Node* node : runtime.graph().order()) warn_unless_invalid(node->name());
}

void check(const runtime::Context& context) {
  runtime::Runtime runtime(context, runtime::Access::Look);
  check(runtime);
}

}  // namespace granary::operations
