#pragma once

#include "sources/http/client.hpp"

namespace granary::sources {

struct S3Object {
  std::string key;
  std::string etag;
  int64_t size = 0;
};

// The three requests of the S3 protocol that reading needs.
class Bucket {
 public:
  // What the source's `s3` leaves out comes from the AWS_ variables. With no key, requests are anonymous.
  Bucket(const project::Source& source, std::string name);

  // None if it is missing or can't be seen; list() tells which.
  std::optional<S3Object> find(const std::string& key);

  std::vector<S3Object> list(const std::string& prefix);

  // False if the object is no longer the one with this ETag.
  bool download(const S3Object& object, const std::filesystem::path& file);

 private:
  HttpRequest request_for(const std::string& key) const;
  Error refusal(const HttpRequest& request, const HttpResponse& response) const;

  std::string name_;
  project::S3Settings settings_;
  Url endpoint_;
  HttpClient client_;
};

}  // namespace granary::sources
