#include "clients/http/client.hpp"

#include <curl/curl.h>

#include <array>
#include <fstream>

#include "base/interrupt.hpp"
#include "base/number.hpp"
#include "base/time.hpp"

namespace granary {
namespace {

using namespace std::chrono_literals;

constexpr size_t largest_body = size_t{256} << 20U;
constexpr std::chrono::seconds farewell_timeout = 5s;
constexpr std::chrono::milliseconds longest_pause = 30s;
constexpr std::chrono::seconds longest_retry_after = 15min;

bool may_pass(CURLcode code) {
  constexpr std::array codes{CURLE_COULDNT_RESOLVE_PROXY,
                             CURLE_COULDNT_RESOLVE_HOST,
                             CURLE_COULDNT_CONNECT,
                             CURLE_OPERATION_TIMEDOUT,
                             CURLE_SSL_CONNECT_ERROR,
                             CURLE_SEND_ERROR,
                             CURLE_RECV_ERROR,
                             CURLE_GOT_NOTHING,
                             CURLE_PARTIAL_FILE,
                             CURLE_HTTP2,
                             CURLE_HTTP2_STREAM};
  return std::ranges::contains(codes, code);
}

bool has_spent_quota(const HttpResponse& response) {
  return response.header("x-ratelimit-remaining") == "0";
}

// GitHub and others tell of a rate limit with 403.
bool is_rate_limit(const HttpResponse& response) {
  return response.status == 429 ||
         (response.status == 403 && (response.headers.contains("retry-after") || has_spent_quota(response)));
}

bool says_try_again(const HttpResponse& response) {
  const long status = response.status;
  return is_rate_limit(response) || status == 408 || (status >= 500 && status != 501 && status != 505);
}

// X-RateLimit-Reset is an instant for some servers, and a number of seconds for others.
std::chrono::seconds wait_asked_by(const HttpResponse& response) {
  if (response.headers.contains("retry-after") || !is_rate_limit(response) || !has_spent_quota(response)) {
    return response.retry_after;
  }
  const std::chrono::seconds reset(parse_number<uint32_t>(response.header("x-ratelimit-reset")).value_or(0));
  const auto now = std::chrono::floor<std::chrono::seconds>(wall_clock()).time_since_epoch();
  return reset < now / 2 ? reset : std::max(reset - now, 0s);
}

// 524 is Cloudflare's.
bool is_servers_timeout(const HttpResponse& response) {
  return response.status == 408 || response.status == 504 || response.status == 524;
}

std::string cause_of(const HttpResponse& response) {
  return fmt("the server answered {}{}", response.status,
             is_rate_limit(response)        ? ", for its rate limit"
             : is_servers_timeout(response) ? ", for a timeout of its own"
                                            : "");
}

std::string mend_for(const HttpResponse& response) {
  return is_servers_timeout(response) ? "`timeout` can't lift that: ask for less at a time, or have it raised there"
                                      : "run again later, or raise `retries`";
}

void pause(std::chrono::milliseconds length) {
  wait_until(length, [] { return false; });
}

// One try of a request.
class Transfer {
 public:
  Transfer(CURL* curl, const HttpRequest& request, std::chrono::seconds timeout) : curl_(curl), request_(request) {
    curl_easy_reset(curl);
    for (const std::string& header : request.headers)
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    curl_easy_setopt(curl, CURLOPT_URL, request.url.text().c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "granary");
    curl_easy_setopt(curl, CURLOPT_NOBODY, static_cast<long>(request.headers_only));
    if (!request.method.empty()) curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "PUT" || request.method == "POST") {
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size is given above
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
    if (request.decompress) curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    if (!request.url.user.empty() || !request.url.password.empty()) {
      curl_easy_setopt(curl, CURLOPT_USERNAME, request.url.user.c_str());
      curl_easy_setopt(curl, CURLOPT_PASSWORD, request.url.password.c_str());
      if (!request.signing.empty()) curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request.signing.c_str());
    }
    if (const char* authorities = std::getenv("SSL_CERT_FILE")) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    if (const char* authorities = std::getenv("SSL_CERT_DIR")) curl_easy_setopt(curl, CURLOPT_CAPATH, authorities);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout.count());
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout.count());
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message_.data());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, static_cast<long>(request.is_farewell));
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  }

  ~Transfer() { curl_easy_reset(curl_); }  // the handle points into this
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURLcode perform(HttpResponse& response) {
    if (!request_.save_as.empty()) file_.open(request_.save_as, std::ios::binary);
    const CURLcode code = curl_easy_perform(curl_);
    if (!request_.is_farewell) throw_if_interrupted();
    if (!request_.save_as.empty() && !file_.flush()) {
      throw request_failed(request_, fmt("can't write its copy in {}", request_.save_as.parent_path().string()),
                           "make room there, or name another folder in the variable TMPDIR");
    }
    if (body_.size() > largest_body) {
      throw request_failed(request_, fmt("the answer is larger than {} MB", largest_body >> 20U),
                           "ask for smaller pages, with `params` and `paginate`");
    }
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl_, CURLINFO_RETRY_AFTER, &retry_after);
    response = {.status = status(), .body = std::move(body_), .retry_after = std::chrono::seconds(retry_after)};
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl_, CURLH_HEADER, -1, header)) != nullptr;) {
      std::string& value = response.headers[lower(header->name)];
      value += fmt("{}{}", value.empty() ? "" : ", ", header->value);
    }
    return code;
  }

  std::string message(CURLcode code) const { return message_[0] == '\0' ? curl_easy_strerror(code) : message_.data(); }

 private:
  long status() const {
    long status = 0;
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  static size_t on_bytes(const char* bytes, size_t /*one*/, size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (!transfer.request_.save_as.empty() && transfer.status() == 200) {
      return transfer.file_.write(bytes, static_cast<std::streamsize>(size)) ? size : 0;
    }
    return transfer.body_.append(bytes, size).size() > largest_body ? 0 : size;
  }

  // Called at least once a second, even while nothing comes.
  static int on_progress(void* /*data*/, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    try {
      throw_if_interrupted();
      return 0;
    } catch (const Interrupted&) {
      return 1;
    }
  }

  CURL* curl_;
  const HttpRequest& request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::ofstream file_;
  std::string body_;
};

std::string mend_for(CURLcode code) {
  if (code == CURLE_OPERATION_TIMEDOUT) return "if the server is only slow, raise its `timeout`";
  if (code == CURLE_PEER_FAILED_VERIFICATION) {
    return "if a private authority signed its certificate, name that authority's file in the variable SSL_CERT_FILE";
  }
  return "check the address and that the server is up; the next run catches up";
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(const Patience& patience) : curl_(curl_easy_init(), curl_easy_cleanup), patience_(patience) {}

HttpResponse HttpClient::send(const HttpRequest& request) {
  for (const std::string& header : request.headers) {
    if (header.find_first_of("\r\n") == std::string::npos) continue;
    throw request_failed(request, fmt("the header {} has a line break in it", header.substr(0, header.find(':'))),
                         "mend its value, or the variable that it comes from");
  }
  std::chrono::milliseconds back_off = patience_.first_pause;
  const std::chrono::seconds timeout = request.is_farewell ? farewell_timeout : patience_.timeout;
  for (int tries = 1;; ++tries, back_off = std::min(back_off * 2, longest_pause)) {
    HttpResponse response;
    Transfer transfer(curl_.get(), request, timeout);
    const CURLcode code = transfer.perform(response);
    if (code == CURLE_OK && !says_try_again(response)) return response;
    const std::chrono::seconds wait = wait_asked_by(response);
    std::string cause = code == CURLE_OK ? cause_of(response) : transfer.message(code);
    if (code == CURLE_OPERATION_TIMEDOUT) cause = fmt("the server was silent for {}s", timeout.count());
    if (tries > 1) cause += fmt(", on the last of {} tries", tries);
    if (wait > longest_retry_after) {
      throw request_failed(request, cause + ", and asks for a longer wait than a run will make", "run again later");
    }
    if (request.is_farewell || tries > patience_.retries || (code != CURLE_OK && !may_pass(code))) {
      throw request_failed(request, cause, code == CURLE_OK ? mend_for(response) : mend_for(code));
    }
    // A date in Retry-After is cut to whole seconds, so the wait is added to the usual one.
    pause(wait + back_off);
  }
}

Error request_failed(const HttpRequest& request, const std::string& cause, const std::string& mend) {
  const bool reads = request.method.empty();
  const std::string verb = !request.verb.empty() ? request.verb : reads ? "read" : "write";
  return failed(
      fmt("can't {} {} {} {}: {}", verb, request.subject, verb == "read" ? "from" : "at", request.url.origin(), cause),
      mend);
}

}  // namespace granary
