#pragma once

#include "http/client.hpp"
#include "sources/connector.hpp"

namespace granary::sources {

// A table's address at a web API, and the credentials that go to that origin and to no other.
class Api {
 public:
  // Throws if the source's `url` is no web address.
  Api(HttpClient& client, const project::Source& source, const Request& request);

  const Url& first_page() const { return first_page_; }

  struct Answer {
    HttpRequest request;  // the last, after any redirects
    HttpResponse response;
  };

  // Throws unless it ends in success.
  Answer get(const Url& url, const std::string& subject);

  // Where a link in an answer leads. Throws if it must not be followed.
  Url follow(const HttpRequest& from, const std::string& link) const;

 private:
  HttpRequest request_for(const Url& url, const std::string& subject) const;

  HttpClient& client_;
  const project::Source& source_;
  Url base_;
  Url first_page_;
};

}  // namespace granary::sources
