#include "engine/trino/client.hpp"

#include <nlohmann/json.hpp>

#include "base/duration_text.hpp"
#include "base/interrupt.hpp"
#include "engine/syntax_json.hpp"
#include "engine/trace.hpp"

namespace granary::engine::trino {
namespace {

using Json = nlohmann::json;
using namespace std::chrono_literals;

constexpr std::chrono::seconds time_to_leave = 15s;

// The statement never began.
const Names passing_errors{"NO_NODES_AVAILABLE", "SERVER_STARTING_UP", "QUERY_QUEUE_FULL"};

const Names outages{"ABANDONED_QUERY",      "ABANDONED_TASK",           "ADMINISTRATIVELY_KILLED",
                    "PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT",   "REMOTE_HOST_GONE",
                    "REMOTE_TASK_ERROR",    "REMOTE_TASK_FAILED",       "REMOTE_TASK_MISMATCH",
                    "SERVER_SHUTTING_DOWN", "TOO_MANY_REQUESTS_FAILED", "USER_CANCELED"};

Cell cell_of(const Json& value) {
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json object_at(const Json& page, const char* key) {
  return page.contains(key) && page[key].is_object() ? page[key] : Json::object();
}

}  // namespace

// One statement, from its POST to its last page. If it ends before that, the statement is cancelled.
class Client::Exchange {
 public:
  explicit Exchange(Client& client) : client_(client), options_(client.options_) {}

  ~Exchange() {
    if (!next_) return;
    try {
      HttpRequest request = request_to(*next_);
      request.method = "DELETE";
      request.is_farewell = true;
      client_.http_.send(request);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the cluster gives up on a statement that nobody follows
    }
  }

  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  int64_t run(const std::string& statement, const Names& properties, const std::function<void(const Row&)>& on_row) {
    Trace trace(statement);
    const auto start = std::chrono::steady_clock::now();
    int64_t written = 0;
    for (Json page = fetch(first_request(statement, properties));; page = fetch(request_to(*next_))) {
      trace.note = fmt(" on Trino, {} bytes scanned", object_at(page, "stats").value("physicalInputBytes", int64_t{0}));
      written = page.value("updateCount", written);
      if (page.contains("error") && !page["error"].is_null()) fail(object_at(page, "error"));
      if (on_row && page.contains("data")) hand_over(page["data"], on_row);
      if (!next_) return written;
      if (client_.is_cancelled_) throw SqlError("the statement was cancelled", false, std::nullopt);
      // The cluster keeps the limit too, but a gateway or a stuck coordinator may not.
      if (std::chrono::steady_clock::now() - start > time_limit() + 5s) throw out_of_time();
    }
  }

 private:
  std::chrono::seconds time_limit() const { return client_.is_leaving_ ? time_to_leave : options_.time_limit; }

  Outage out_of_time() const {
    return Outage(fmt("a statement took Trino longer than {}", to_text(Duration{.exact = time_limit()})),
                  "if no worker was lost, raise the warehouse's `time_limit`; the next run catches up");
  }

  // Credentials go only to the address that the project names.
  HttpRequest request_to(Url url) const {
    const bool is_own = url.origin() == options_.url.origin();
    url.user = is_own && !options_.url.password.empty() ? options_.url.user : "";
    url.password = is_own ? options_.url.password : "";
    HttpRequest request{.subject = "Trino",
                        .url = std::move(url),
                        .decompress = true,
                        .is_farewell = client_.is_leaving_,
                        .verb = "reach"};
    if (is_own && !options_.token.empty()) request.headers.push_back("Authorization: Bearer " + options_.token);
    if (!options_.url.user.empty()) request.headers.push_back("X-Trino-User: " + options_.url.user);
    return request;
  }

  HttpRequest first_request(const std::string& statement, Names properties) const {
    HttpRequest request = request_to(options_.url);
    request.url.path = request.url.path.substr(0, request.url.path.find_last_not_of('/') + 1) + "/v1/statement";
    request.method = "POST";  // safe to repeat: a statement starts only when its first link is followed
    request.body = statement;
    properties.push_back(fmt("query_max_run_time={}s", time_limit().count()));
    request.headers =
        concat(request.headers,
               {"Content-Type: text/plain; charset=utf-8", "Expect:", "X-Trino-Source: " + client_.source_,
                "X-Trino-Time-Zone: UTC", "X-Trino-Language: en-US", "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME",
                "X-Trino-Session: " + join(properties, ",")});
    return request;
  }

  Json fetch(const HttpRequest& request) {
    HttpResponse response;
    try {
      response = client_.http_.send(request);
    } catch (const Error& error) {
      throw Outage(error.what());
    }
    const auto refusal = [&](const std::string& cause, const std::string& mend) {
      return Outage(request_failed(request, cause, mend).what());
    };
    if (response.status == 401 || response.status == 403)
      throw refusal(fmt("it doesn't accept the credentials ({})", response.status),
                    "check the warehouse's `user`, and its `password` or `token`");
    Json page = Json::parse(response.body, nullptr, false);
    if (response.status != 200 || !page.is_object() || !page.contains("id")) {
      throw refusal(
          response.status == 200 ? "its answer is not Trino's" : fmt("the server answered {}", response.status),
          next_ ? "the coordinator may have restarted; the next run catches up"
                : "check that `url` is the coordinator's address");
    }
    next_.reset();
    if (const std::string link = text_at(page, "nextUri"); !link.empty()) {
      const std::optional<Url> url = request.url.follow(link);
      if (!url || (url->scheme != "https" && url->scheme != options_.url.scheme))
        throw refusal("it links to its results without TLS",
                      "if it is behind a proxy, set http-server.process-forwarded=true there");
      next_ = url;
    }
    return page;
  }

  [[noreturn]] void fail(const Json& error) {
    const std::string name = text_at(error, "errorName");
    const std::string message = fmt("Trino: {}", text_at(error, "message"));
    if (name == "EXCEEDED_TIME_LIMIT") throw out_of_time();
    if (contains(outages, name))
      throw Outage(first_line(message), "the last load is intact, and the next run catches up");
    throw StatementError(name, message, error.contains("errorLocation") || name == "NOT_SUPPORTED");
  }

  static void hand_over(const Json& data, const std::function<void(const Row&)>& on_row) {
    Row row;
    for (const Json& values : data) {
      row.clear();
      for (const Json& value : values) row.push_back(cell_of(value));
      on_row(row);
    }
  }

  Client& client_;
  const TrinoOptions& options_;
  std::optional<Url> next_;
};

int64_t Client::run(const std::string& statement, const Names& properties,
                    const std::function<void(const Row&)>& on_row) {
  for (int tries = 0;; ++tries) {
    if (!is_leaving_) throw_if_interrupted();
    if (is_cancelled_) throw SqlError("the statement was cancelled", false, std::nullopt);
    bool has_rows = false;
    try {
      return Exchange(*this).run(statement, properties, [&](const Row& row) {
        has_rows = true;
        if (on_row) on_row(row);
      });
    } catch (const StatementError& error) {
      if (!contains(passing_errors, error.name)) throw;
      if (has_rows || is_leaving_ || tries == options_.patience.retries)
        throw Outage(error.what(), "check that the cluster has workers; the next run catches up");
    } catch (const Json::exception& error) {
      throw Outage(fmt("Trino's answer doesn't keep to its protocol: {}", error.what()));
    }
    wait_until(std::chrono::seconds(tries + 1), [&] { return is_cancelled_.load(); });
  }
}

Rows Client::read(const std::string& select) {
  Rows rows;
  run(select, {}, [&](const Row& row) { rows.push_back(row); });
  return rows;
}

}  // namespace granary::engine::trino
