#pragma once

#include "project/settings.hpp"

namespace granary::project {

// The table keys that only files take.
Names file_keys();

FileSettings read_file_settings(const Settings& table, Extract extract, std::vector<Text>& unset_variables);

S3Settings read_s3_settings(const Setting& setting, std::vector<Text>& unset_variables);

}  // namespace granary::project
