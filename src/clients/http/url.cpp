#include "clients/http/url.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <ranges>

namespace granary {
namespace {

using Handle = std::unique_ptr<CURLU, void (*)(CURLU*)>;
using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::string part_of(const Handle& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, flags);
  const CurlText owned(text, curl_free);
  return text == nullptr ? "" : text;
}

// Each address is taken relative to the one before.
std::optional<Url> resolve(const Names& addresses) {
  const Handle handle(curl_url(), curl_url_cleanup);
  for (const std::string& address : addresses) {
    constexpr unsigned flags = CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE;
    if (curl_url_set(handle.get(), CURLUPART_URL, address.c_str(), flags) != CURLUE_OK) return std::nullopt;
  }
  Url url{.scheme = part_of(handle, CURLUPART_SCHEME),
          .user = percent_decoded(part_of(handle, CURLUPART_USER)),
          .password = percent_decoded(part_of(handle, CURLUPART_PASSWORD)),
          .host = lower(part_of(handle, CURLUPART_HOST)),
          .port = part_of(handle, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT),
          .path = part_of(handle, CURLUPART_PATH, CURLU_URLENCODE)};
  for (const auto item : std::views::split(part_of(handle, CURLUPART_QUERY, CURLU_URLENCODE), '&')) {
    if (!item.empty()) url.query.emplace_back(item.begin(), item.end());
  }
  return url;
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text) {
  return resolve({text});
}

std::optional<Url> Url::follow(const std::string& link) const {
  return resolve({text(), link});
}

std::string Url::origin() const {
  return fmt("{}://{}{}{}", scheme, host, port.empty() ? "" : ":", port);
}

std::string Url::text() const {
  return origin() + path + (query.empty() ? "" : "?" + join(query, "&"));
}

std::optional<std::string> Url::parameter(std::string_view name) const {
  const auto item = std::ranges::find(query, name, parameter_name);
  if (item == query.end()) return std::nullopt;
  return item->contains('=') ? percent_decoded(item->substr(item->find('=') + 1)) : "";
}

void Url::add_parameter(std::string_view name, std::string_view value) {
  query.push_back(percent_encoded(name) + "=" + percent_encoded(value));
}

void Url::set_parameter(std::string_view name, std::string_view value) {
  std::erase_if(query, [&](const std::string& item) { return parameter_name(item) == name; });
  add_parameter(name, value);
}

std::string parameter_name(std::string_view item) {
  return percent_decoded(item.substr(0, item.find('=')));
}

std::string percent_encoded(std::string_view text) {
  if (text.empty()) return {};  // to libcurl, no length means a C string
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free).get();
}

std::string percent_decoded(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const CurlText decoded(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

}  // namespace granary
