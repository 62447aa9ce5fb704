#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "cli/console.hpp"

namespace granary::cli {
namespace {

constexpr std::chrono::milliseconds redraw_period{100};
constexpr std::string_view erase_line = "\r\x1b[K";

bool errors_go_to_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (!kind || std::string_view(kind) != "dumb");
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress() : on_terminal_(errors_go_to_terminal()) {}

Progress::~Progress() {
  finish();
}

void Progress::step_started(const std::string& step) {
  const std::scoped_lock lock(mutex_);
  running_.push_back(step);
  ++started_;
  if (!on_terminal_) {
    print_note(fmt("[{}] {}", started_, printable(step)));
    return;
  }
  draw();
  if (!ticker_.joinable()) ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

void Progress::step_ended(const std::string& step) {
  const std::scoped_lock lock(mutex_);
  std::erase(running_, step);
}

void Progress::warn(const std::string& step, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  erase();
  print_note(warning_line(step, message));
}

void Progress::finish() {
  ticker_ = {};
  const std::scoped_lock lock(mutex_);
  erase();
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::tick(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, redraw_period, [&] { return stop.stop_requested(); })) draw();
}

void Progress::draw() {
  const std::string line = fmt("[{}] {:.1f}s {}", started_, seconds(), printable(join(running_)));
  // A line that wrapped could not be erased.
  std::fputs(fmt("{}{:.{}}", erase_line, line, terminal_width() - 1).c_str(), stderr);
  drawn_ = true;
}

void Progress::erase() {
  if (std::exchange(drawn_, false)) std::fwrite(erase_line.data(), 1, erase_line.size(), stderr);
}

}  // namespace granary::cli
