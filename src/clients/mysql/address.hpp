#pragma once

#include <filesystem>

#include "project/source.hpp"

namespace granary::clients::mysql {

// What a source's `url` says.
struct Address {
  enum class Tls : uint8_t { Disabled, Preferred, Required, VerifyIdentity };

  std::string host;
  unsigned port = 0;
  std::string socket;  // in place of those two
  std::string user;
  std::string password;
  std::string database;
  Tls tls = Tls::Preferred;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;

  // Files are relative to `folder`. No error quotes the URL.
  static Address of(const project::Source& source, const std::filesystem::path& folder);

  // For messages: "db.example.com:3306".
  std::string server() const;
};

}  // namespace granary::clients::mysql
