#include "sources/http/http.hpp"

namespace granary::sources {

std::unique_ptr<Connector> connect_http(const project::Source& /*source*/) {
  throw failed("HTTP is not supported by this version");
}

}  // namespace granary::sources
