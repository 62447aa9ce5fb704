#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "clients/http/url.hpp"

namespace granary {

struct HttpRequest {
  std::string subject;  // for messages: "page 2 of orders"
  Url url;              // its user and password are sent
  Names headers;        // each "Name: value"
  std::string signing;  // as CURLOPT_AWS_SIGV4 takes it, to sign with the user and password; empty for Basic
  bool headers_only = false;
  bool decompress = false;
  std::filesystem::path save_as;  // takes the body of a 200, which then may be of any size
  std::string method;             // PUT, POST or DELETE; empty to read
  std::string_view body;          // for a PUT or a POST
  bool is_farewell = false;       // it tidies up, so it is sent even after an interrupt
  std::string verb;               // for messages, in place of "read" or "write"
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // by lower-case name; repeated ones are joined by commas
  std::string body;
  std::chrono::seconds retry_after{0};

  // Empty if there is none.
  std::string header(const std::string& name) const;
};

struct Patience {
  std::chrono::seconds timeout;  // for the server's silence
  int retries = 0;
  std::chrono::milliseconds first_pause{500};  // each later one is twice as long
};

// Sends requests over connections that it keeps.
class HttpClient {
 public:
  explicit HttpClient(const Patience& patience);

  // Follows no redirect. Throws if the last try gets no whole answer, or one that says to try again.
  HttpResponse send(const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
  Patience patience_;
};

// "can't read SUBJECT from ORIGIN: CAUSE", or "can't write"
Error request_failed(const HttpRequest& request, const std::string& cause, const std::string& mend = {});

}  // namespace granary
