#pragma once

#include "analysis/impact.hpp"

// What `granary impact` and /api/impact show.
namespace granary::api {

Names steps_that_are(const analysis::Impact& impact, analysis::Fate fate);
Names reports_that(const analysis::Impact& impact, bool analysis::ReportImpact::* flag);

std::string to_json(const analysis::Impact& impact);

}  // namespace granary::api
