#include "sources/postgres/stream.hpp"

#include <utility>

#include "sources/postgres/charset.hpp"

namespace granary::sources::postgres {
namespace {

using Kind = Message::Kind;

// Past this, it is read again from the slot.
constexpr size_t longest_backlog = 16 << 20;

// By default the server hangs up after twice as long.
constexpr std::chrono::seconds longest_neglect{30};

}  // namespace

Stream::Stream(const project::Source& source) : connection_(source, Connection::Purpose::Replication), aside_(source) {
  const Names system = connection_.run("IDENTIFY_SYSTEM").at(0);
  server_ = fmt("{} {} {}", system.at(0), system.at(1), system.at(3));
  end_at_first_ = lsn_from_text(system[2]);
}

Rows Stream::run_aside(const std::string& statements) {
  return is_started_ ? aside_.run(statements) : connection_.run(statements);
}

void Stream::start(Slot& slot, Lsn from) {
  if (Charset::is_needed(connection_)) connection_.run("SET client_encoding = 'SQL_ASCII'");
  slot.start(connection_, from);
  is_started_ = true;
}

// A server that shuts down waits until it hears that all has been received.
void Stream::answer(const Message& message) {
  if (message.wants_reply) connection_.send(status_message(message.passed, 0, false));
}

void Stream::hold(std::string_view bytes, const Message& message) {
  backlog_has_changes_ |= message.kind == Kind::Change || message.kind == Kind::Truncate;
  backlog_bytes_ += bytes.size();
  if (backlog_bytes_ <= longest_backlog) backlog_.emplace_back(bytes);
}

void Stream::read(const std::function<Verdict(const Message&)>& on_message) {
  position_.reset();
  const std::deque<std::string> earlier = std::exchange(backlog_, {});
  backlog_bytes_ = 0;
  backlog_has_changes_ = false;
  Message message;
  bool goes_on = true;
  const auto offer = [&](std::string_view bytes) {
    message.parse(bytes);
    const Verdict verdict = goes_on ? on_message(message) : Verdict::PutBackAndLast;
    goes_on = verdict == Verdict::Used || verdict == Verdict::PutBack;
    if (message.kind == Kind::Progress) {
      answer(message);
    } else if (verdict == Verdict::PutBack || verdict == Verdict::PutBackAndLast) {
      hold(bytes, message);
    } else if (message.kind == Kind::Relation) {
      relations_[message.table] = message.fields;
    }
  };
  std::ranges::for_each(earlier, offer);
  const auto ask_for_progress = [&] { connection_.send(status_message(0, 0, true)); };
  if (goes_on) {
    ask_for_progress();
    connection_.stream([&](std::string_view bytes) {
      bytes.empty() ? ask_for_progress() : offer(bytes);
      return goes_on;
    });
  }
  last_heard_ = std::chrono::steady_clock::now();
}

std::optional<Lsn> Stream::position() const {
  const bool is_neglected = std::chrono::steady_clock::now() - last_heard_ > longest_neglect;
  return backlog_bytes_ > longest_backlog || is_neglected ? std::nullopt : position_;
}

void Stream::acknowledge(Lsn safe) {
  connection_.send(status_message(safe, safe, false));
  // While it has a flushed position, a server with synchronous_standby_names = '*' may make its commits wait for us.
  connection_.send(status_message(safe, 0, false));
}

bool Stream::attend() {
  Message message;
  const auto take = [&](std::string_view bytes) {
    message.parse(bytes);
    message.kind == Kind::Progress ? answer(message) : hold(bytes, message);
  };
  try {
    while (!backlog_has_changes_ && backlog_bytes_ <= longest_backlog) {
      if (connection_.take_waiting(take)) continue;
      last_heard_ = std::chrono::steady_clock::now();
      return false;
    }
  } catch (const Error&) {
    position_.reset();
  }
  return true;
}

}  // namespace granary::sources::postgres
