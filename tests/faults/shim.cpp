// Loaded into granary with LD_PRELOAD, it counts calls to the engine and the system, and makes one of them go wrong.
//
// A call is known as "statement", or by its function and its file or port: "write /a/warehouse.duckdb", "recv :5432".
//
//   FAULT_CALLS   a regular expression for the calls that count
//   FAULT_LOG     a file that gets a line for each of them, which starts with "!" if the fault struck it
//   FAULT_AT      the number of the call to strike, from 1
//   FAULT_ORDERS  instead, a file by which to have one call after another struck in a server. It holds a number N and
//                 some text: the Nth call from then on that has the text is struck. It is removed when that happens
//   FAULT_PAUSE   microseconds by which each call is slowed
//   FAULT_KIND    fail   it fails, with FAULT_ERRNO
//                 stay   so do all that follow
//                 kill   SIGKILL, FAULT_DELAY microseconds later
//                 stop   SIGSTOP, so that the test can act at that moment

#include <dirent.h>
#include <dlfcn.h>
#include <duckdb.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <regex.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <mutex>
#include <string>

namespace {

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

class Plan {
 public:
  Plan() { regcomp(&calls_, setting("FAULT_CALLS", "^$").c_str(), REG_EXTENDED | REG_NOSUB); }

  // Whether the call is to fail. If so, errno is set.
  bool fails(const std::string& call, const std::string& detail = {}) {
    if (regexec(&calls_, call.c_str(), 0, nullptr, 0) != 0) return false;
    if (pause_ > 0) usleep(pause_);
    const long number = ++count_;
    const bool is_struck = number == at_ || (number > at_ && fault_ == "stay") || is_ordered(call + " " + detail);
    std::string line = (is_struck ? "!" : "") + call + (detail.empty() ? "" : " " + detail);
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    syscall(SYS_write, log_, line.data(), line.size());
    if (!is_struck) return false;
    if (fault_ == "kill") kill_soon();
    if (fault_ == "stop") static_cast<void>(raise(SIGSTOP));
    errno = error_;
    return fault_ == "fail" || fault_ == "stay";
  }

 private:
  bool is_ordered(const std::string& call) {
    if (orders_.empty()) return false;
    const std::scoped_lock lock(mutex_);
    std::ifstream file(orders_);
    long wanted = 0;
    std::string text;
    if (!(file >> wanted)) return false;
    file >> text;
    if (!call.contains(text) || ++since_order_ < wanted) return false;
    since_order_ = 0;
    syscall(SYS_unlink, orders_.c_str());
    return true;
  }

  void kill_soon() const {
    if (delay_ == 0) static_cast<void>(raise(SIGKILL));
    sigevent event{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
    const itimerspec when{.it_value = {.tv_nsec = delay_ * 1000}};
    timer_t timer{};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &when, nullptr);
  }

  regex_t calls_{};
  std::string fault_ = setting("FAULT_KIND", "");
  long at_ = std::stol(setting("FAULT_AT", "0"));
  long delay_ = std::stol(setting("FAULT_DELAY", "0"));
  useconds_t pause_ = std::stoul(setting("FAULT_PAUSE", "0"));
  int error_ = std::stoi(setting("FAULT_ERRNO", "0"));
  long log_ = syscall(SYS_open, setting("FAULT_LOG", "").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  std::atomic<long> count_ = 0;
  std::string orders_ = setting("FAULT_ORDERS", "");
  std::mutex mutex_;
  long since_order_ = 0;
};

// Never destroyed, as calls go on while the program exits.
Plan& plan() {
  static auto* const instance = new Plan;
  return *instance;
}

std::string place_of(const char* path) {
  return path == nullptr ? "" : path;
}

std::string place_of(int descriptor) {
  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0)
    return ":" + std::to_string(ntohs(peer.sin_port));
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) < 0 ? "" : path.data();
}

template <class Place>
bool fails(const char* function, Place place) {
  const int before = errno;
  const bool failing = plan().fails(function + (" " + place_of(place)));
  if (!failing) errno = before;
  return failing;
}

// A connection that has failed is gone for the server too.
bool is_cut(const char* function, int socket) {
  if (!fails(function, socket)) return false;
  shutdown(socket, SHUT_RDWR);
  errno = ECONNRESET;
  return true;
}

// The engine itself fails this stand-in as it runs, so its transaction ends as after any other error.
constexpr const char* failing_statement = "SELECT error('planted fault')";

bool statement_fails(std::string_view text) {
  constexpr size_t shown = 200;
  return plan().fails("statement", std::string(text.substr(0, shown)));
}

thread_local std::string extracted_text;
thread_local bool appender_failed = false;

bool appender_fails(const char* function) {
  return appender_failed = plan().fails("statement", function);
}

// The argument after the flags, which is there only for a new file.
mode_t mode_of(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
extern "C" {

duckdb_state duckdb_query(duckdb_connection connection, const char* text, duckdb_result* result) {
  return REAL(duckdb_query)(connection, statement_fails(text) ? failing_statement : text, result);
}

idx_t duckdb_extract_statements(duckdb_connection connection, const char* text, duckdb_extracted_statements* found) {
  extracted_text = text;
  return REAL(duckdb_extract_statements)(connection, text, found);
}

// A text can hold several statements, and each of them counts.
duckdb_state duckdb_prepare_extracted_statement(duckdb_connection connection, duckdb_extracted_statements found,
                                                idx_t index, duckdb_prepared_statement* prepared) {
  if (statement_fails(index == 0 ? extracted_text : "a further one of " + extracted_text))
    return REAL(duckdb_prepare)(connection, failing_statement, prepared);
  return REAL(duckdb_prepare_extracted_statement)(connection, found, index, prepared);
}

duckdb_state duckdb_append_data_chunk(duckdb_appender appender, duckdb_data_chunk chunk) {
  return appender_fails("append") ? DuckDBError : REAL(duckdb_append_data_chunk)(appender, chunk);
}

duckdb_state duckdb_appender_flush(duckdb_appender appender) {
  return appender_fails("flush") ? DuckDBError : REAL(duckdb_appender_flush)(appender);
}

const char* duckdb_appender_error(duckdb_appender appender) {
  return appender_failed ? "planted fault" : REAL(duckdb_appender_error)(appender);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = mode_of(flags, rest);
  va_end(rest);
  return fails((flags & O_CREAT) != 0 ? "create" : "open", path) ? -1 : REAL(open)(path, flags, mode);
}

FILE* fopen(const char* path, const char* mode) {
  return fails(mode[0] == 'r' ? "open" : "create", path) ? nullptr : REAL(fopen)(path, mode);
}

DIR* opendir(const char* path) {
  return fails("open", path) ? nullptr : REAL(opendir)(path);
}

ssize_t read(int file, void* bytes, size_t size) {
  return fails("read", file) ? -1 : REAL(read)(file, bytes, size);
}

// What read() becomes in a library that checks the size of its buffers.
ssize_t __read_chk(int file, void* bytes, size_t size, size_t /*room*/) {  // NOLINT(bugprone-reserved-identifier)
  return read(file, bytes, size);
}

ssize_t pread(int file, void* bytes, size_t size, off_t at) {
  return fails("read", file) ? -1 : REAL(pread)(file, bytes, size, at);
}

ssize_t write(int file, const void* bytes, size_t size) {
  return fails("write", file) ? -1 : REAL(write)(file, bytes, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  return fails("write", file) ? -1 : REAL(pwrite)(file, bytes, size, at);
}

ssize_t writev(int file, const iovec* pieces, int count) {
  return fails("write", file) ? -1 : REAL(writev)(file, pieces, count);
}

ssize_t sendfile(int to, int from, off_t* at, size_t size) noexcept {
  return fails("write", to) ? -1 : REAL(sendfile)(to, from, at, size);
}

int fsync(int file) {
  return fails("sync", file) ? -1 : REAL(fsync)(file);
}

int fdatasync(int file) {
  return fails("sync", file) ? -1 : REAL(fdatasync)(file);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return fails("create", path) ? -1 : REAL(mkdir)(path, mode);
}

int symlink(const char* target, const char* path) noexcept {
  return fails("create", path) ? -1 : REAL(symlink)(target, path);
}

int rename(const char* from, const char* to) noexcept {
  return fails("rename", to) ? -1 : REAL(rename)(from, to);
}

int remove(const char* path) noexcept {
  return fails("remove", path) ? -1 : REAL(remove)(path);
}

ssize_t recv(int socket, void* bytes, size_t size, int flags) {
  return is_cut("recv", socket) ? -1 : REAL(recv)(socket, bytes, size, flags);
}

ssize_t send(int socket, const void* bytes, size_t size, int flags) {
  return is_cut("send", socket) ? -1 : REAL(send)(socket, bytes, size, flags);
}

// On a 64-bit system these are the same functions.
[[gnu::alias("open")]] int open64(const char*, int, ...);
[[gnu::alias("fopen")]] FILE* fopen64(const char*, const char*);
[[gnu::alias("pread")]] ssize_t pread64(int, void*, size_t, off64_t);
[[gnu::alias("pwrite")]] ssize_t pwrite64(int, const void*, size_t, off64_t);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
