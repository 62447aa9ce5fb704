#pragma once

#include "api/routes.hpp"

// The routes that no command shares. docs/page.md has their parameters and keys.
namespace granary::api {

std::string graph(const runtime::Context& context, const Parameters& parameters);

std::string runs(const runtime::Context& context, const Parameters& parameters);
std::string activity(const runtime::Context& context, const Parameters& parameters);

std::string quarantine(const runtime::Context& context, const Parameters& parameters);

std::string members(const runtime::Context& context, const Parameters& parameters);
std::string member(const runtime::Context& context, const Parameters& parameters);
std::string facts(const runtime::Context& context, const Parameters& parameters);

}  // namespace granary::api
