#pragma once

#include "base/error.hpp"

namespace granary::psa {
struct TableState;
}
namespace granary::warehouse {
struct LoadState;
struct ModelState;
}  // namespace granary::warehouse

// The JSON documents of meta.sources and meta.state.
namespace granary::format {

std::string to_document(const psa::TableState& state);
std::string to_document(const warehouse::ModelState& state);
std::string to_document(const warehouse::LoadState& state);

// A member that the document lacks stays as it is. `name` is the document's, for the error if it is damaged.
void read_document(const std::string& name, const std::string& text, psa::TableState& state);
void read_document(const std::string& name, const std::string& text, warehouse::ModelState& state);
void read_document(const std::string& name, const std::string& text, warehouse::LoadState& state);

Error damaged(const std::string& table, const std::string& name, const std::string& cause);

}  // namespace granary::format
