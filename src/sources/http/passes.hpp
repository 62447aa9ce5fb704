#pragma once

#include "sources/http/api.hpp"

namespace granary::sources {

// Hands a table's rows to a sink. Pages are no snapshot: as rows come and go, others slide from a page that is yet to
// be read to one that was. So where that could lose a row or delete one, the pages are read again for what was missed.
// With `is_copy`, the keys that the rows lack will be deleted.
// Returns false if even the last reading brought new rows.
bool read_passes(Api& api, const Request& request, bool is_copy, Sink& sink);

}  // namespace granary::sources
