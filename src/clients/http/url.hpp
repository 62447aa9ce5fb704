#pragma once

#include "base/text.hpp"

namespace granary {

// The parts of an address, as libcurl parses it.
struct Url {
  std::string scheme;    // in lower case
  std::string user;      // decoded
  std::string password;  // decoded
  std::string host;      // in lower case; an IPv6 address is in brackets
  std::string port;      // empty for the scheme's own
  std::string path;      // encoded
  Names query;           // each `name=value`, encoded

  static std::optional<Url> parse(const std::string& text);

  // Where a link on this page leads.
  std::optional<Url> follow(const std::string& link) const;

  bool is_http() const { return scheme == "http" || scheme == "https"; }

  // "https://example.com:8443". It is the only part that is safe to show.
  std::string origin() const;

  // Without the user and the password.
  std::string text() const;

  // These take and give decoded text.
  std::optional<std::string> parameter(std::string_view name) const;
  void add_parameter(std::string_view name, std::string_view value);
  void set_parameter(std::string_view name, std::string_view value);
};

// The decoded name of an item of Url::query.
std::string parameter_name(std::string_view item);

std::string percent_encoded(std::string_view text);
std::string percent_decoded(std::string_view text);

}  // namespace granary
