#pragma once

#include "psa/news.hpp"

namespace granary::psa {

// The versions that a log's changes add. It is the rule of the present, applied to one transaction
// after another, so the result is the same however the log is divided into batches.
News news_of_log(Job& job, const Staged& staged, const Arrival& changes);

}  // namespace granary::psa
