#include "warehouse/live.hpp"

namespace granary::warehouse {

void query_live(const Context& /*context*/, const std::string& /*select*/, const RowSink& /*sink*/,
                const Windows& /*windows*/) {
  throw failed("live queries are not supported by this version");
}

}  // namespace granary::warehouse
