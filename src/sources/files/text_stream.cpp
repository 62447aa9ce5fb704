#include "sources/files/text_stream.hpp"

#include <archive.h>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace granary::sources {
namespace {

constexpr size_t block_size = size_t{1} << 16U;

}  // namespace

TextStream::TextStream(std::string name, const Text& encoding)
    : name_(std::move(name)),
      encoding_(encoding.value),
      decoder_(encoding),
      archive_(archive_read_new(), archive_read_free) {
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
}

TextStream::TextStream(const std::filesystem::path& file, std::string name, const Text& encoding)
    : TextStream(std::move(name), encoding) {
  start(archive_read_open_filename(archive_.get(), file.c_str(), block_size));
}

TextStream::TextStream(std::span<const char> bytes, std::string name, const Text& encoding)
    : TextStream(std::move(name), encoding) {
  start(archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()));
}

void TextStream::start(int opened) {
  if (opened != ARCHIVE_OK) fail_to_read();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status < ARCHIVE_WARN) fail_to_read();
  exhausted_ = status == ARCHIVE_EOF;
  skip_byte_order_mark();
}

void TextStream::skip_byte_order_mark() {
  if (ahead().starts_with(byte_order_mark)) at_ += byte_order_mark.size();
}

bool TextStream::skip_space() {
  for (start_row(); peek() == ' ' || peek() == '\t' || peek() == '\r' || peek() == '\n'; start_row()) take();
  return peek() != end;
}

void TextStream::start_row(std::string_view mend) {
  check_row_length();
  row_start_ = passed_ + at_;
  row_line_ = line_;
  row_mend_ = mend;
}

void TextStream::check_row_length() const {
  constexpr size_t line_end = 2;
  if (passed_ + at_ - row_start_ <= longest_row + line_end) return;
  throw error(row_line_, fmt("this row is longer than {} MB", longest_row >> 20U), std::string(row_mend_));
}

bool TextStream::fill() {
  throw_if_interrupted();
  check_row_length();
  passed_ += text_.size();
  text_.clear();
  at_ = 0;
  while (text_.empty()) {
    if (undecodable_ || (exhausted_ && !bytes_.empty())) {
      throw error(line_, fmt("this is not {} text", encoding_),
                  "set the table's `encoding`, for example to windows-1252 or utf-16");
    }
    if (exhausted_) return false;
    const size_t kept = bytes_.size();
    bytes_.resize(kept + block_size);
    const auto got = archive_read_data(archive_.get(), &bytes_[kept], block_size);
    if (got < 0) fail_to_read();
    bytes_.resize(kept + static_cast<size_t>(got));
    exhausted_ = got == 0;
    undecodable_ = !decoder_.decode(bytes_, text_);
  }
  return true;
}

void TextStream::take_until(char stop, std::string& into) {
  while (peek() != end) {
    const char* const first = text_.data() + at_;
    const char* const last = text_.data() + text_.size();
    const char* next = first;
    while (next != last && *next != stop && *next != '\n' && *next != '\r') ++next;
    into.append(first, next);
    at_ += static_cast<size_t>(next - first);
    after_return_ = after_return_ && next == first;
    if (next != last) return;
  }
}

bool TextStream::take_line_end() {
  const int c = peek();
  if (c != '\r' && c != '\n') return false;
  take();
  if (c == '\r' && peek() == '\n') take();
  return true;
}

bool TextStream::take_line(std::string& line) {
  line.clear();
  start_row();
  if (peek() == end) return false;
  take_until('\n', line);
  take_line_end();
  return true;
}

Error TextStream::error(int64_t line, const std::string& cause, const std::string& mend) const {
  return failed(fmt("{}:{}: {}", name_, line, cause), mend);
}

void TextStream::fail_to_read() const {
  const char* reason = archive_error_string(archive_.get());
  throw failed(fmt("can't read {}: {}", name_, reason == nullptr ? "it is damaged or cut short" : reason));
}

}  // namespace granary::sources
