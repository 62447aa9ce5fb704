#pragma once

#include "clients/postgres/connection.hpp"

namespace granary::sources::postgres {

using clients::postgres::Connection;
using clients::postgres::Field;
using clients::postgres::insufficient_privilege;
using clients::postgres::object_in_use;
using clients::postgres::Refusal;
using clients::postgres::Rows;

// For what seldom needs the server: getting it ready may cost a round trip.
using LazyConnection = std::function<Connection&()>;

}  // namespace granary::sources::postgres
