#pragma once

#include "clients/mysql/connection.hpp"

namespace granary::sources::mysql {

using clients::mysql::Address;
using clients::mysql::Connection;
using clients::mysql::Field;
using clients::mysql::quote_name;

}  // namespace granary::sources::mysql
