#pragma once

#include "views/routes.hpp"

// The routes that no command shares. docs/page.md has their parameters and keys.
namespace granary::views {

std::string graph(const warehouse::Context& context, const Parameters& parameters);

std::string runs(const warehouse::Context& context, const Parameters& parameters);
std::string activity(const warehouse::Context& context, const Parameters& parameters);

std::string quarantine(const warehouse::Context& context, const Parameters& parameters);

std::string members(const warehouse::Context& context, const Parameters& parameters);
std::string member(const warehouse::Context& context, const Parameters& parameters);
std::string facts(const warehouse::Context& context, const Parameters& parameters);

}  // namespace granary::views
