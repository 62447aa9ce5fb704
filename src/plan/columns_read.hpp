#pragma once

#include <optional>

#include "plan/model.hpp"

namespace granary::plan {

// The stored columns of one of the model's feeds on which its rows can depend. None if that may be any, as in a query
// that isn't analysed. A new column can change what a name or a `*` means, so bind over the columns that the feed has
// now.
std::optional<Names> columns_read(const BoundModel& model, const sql::TableName& feed);

}  // namespace granary::plan
