#include "sources/files/byte_stream.hpp"

#define ZLIB_CONST

#include <archive.h>
#include <zlib.h>

#include "base/text.hpp"

namespace granary::sources {
namespace {

constexpr size_t block_size = size_t{1} << 16U;
constexpr int gzip_window_bits = MAX_WBITS + 16;

void end_inflating(z_stream* stream) {
  inflateEnd(std::unique_ptr<z_stream>(stream).get());
}

}  // namespace

// libarchive could inflate gzip too, but it verifies no checksum, and takes a damaged member for the end.
ByteStream::ByteStream(std::string name)
    : name_(std::move(name)), archive_(archive_read_new(), archive_read_free), gzip_(nullptr, end_inflating) {
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
}

ByteStream::ByteStream(const std::filesystem::path& file, std::string name) : ByteStream(std::move(name)) {
  start(archive_read_open_filename(archive_.get(), file.c_str(), block_size));
}

ByteStream::ByteStream(std::span<const char> bytes, std::string name) : ByteStream(std::move(name)) {
  start(archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()));
}

void ByteStream::start(int opened) {
  archive_entry* entry = nullptr;
  const int status = opened == ARCHIVE_OK ? archive_read_next_header(archive_.get(), &entry) : ARCHIVE_FATAL;
  if (status < ARCHIVE_WARN) throw unreadable(archive_error_string(archive_.get()));
  exhausted_ = status == ARCHIVE_EOF;
  if (!has_input() || !input_.starts_with("\x1F\x8B")) return;
  gzip_.reset(std::make_unique<z_stream>().release());
  if (inflateInit2(gzip_.get(), gzip_window_bits) != Z_OK) throw std::bad_alloc();
}

bool ByteStream::has_input() {
  while (input_.empty() && !exhausted_) {
    const void* block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(archive_.get(), &block, &size, &offset);
    if (status < ARCHIVE_OK) throw unreadable(archive_error_string(archive_.get()));
    exhausted_ = status == ARCHIVE_EOF;
    if (!exhausted_) input_ = {static_cast<const char*>(block), size};
  }
  return !input_.empty();
}

bool ByteStream::read(std::string& into, size_t size) {
  const size_t kept = into.size();
  if (gzip_) {
    into.resize(kept + size);
    into.resize(kept + inflate_into(std::span(into).subspan(kept)));
  } else if (has_input()) {
    into += input_.substr(0, size);
    input_.remove_prefix(into.size() - kept);
  }
  return into.size() > kept;
}

size_t ByteStream::inflate_into(std::span<char> room) {
  gzip_->next_out = reinterpret_cast<Bytef*>(room.data());
  gzip_->avail_out = static_cast<uInt>(room.size());
  while (gzip_->avail_out > 0 && (has_input() || in_member_)) {
    if (!in_member_ && input_[0] == '\0') {  // tapes and some copying programs pad a file with zeros
      input_.remove_prefix(1);
      continue;
    }
    const std::string_view given = input_.substr(0, block_size);
    gzip_->next_in = reinterpret_cast<const Bytef*>(given.data());
    gzip_->avail_in = static_cast<uInt>(given.size());
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw unreadable(gzip_->msg);
    input_.remove_prefix(given.size() - gzip_->avail_in);
    in_member_ = status == Z_OK;
    if (!in_member_) inflateReset(gzip_.get());
  }
  return room.size() - gzip_->avail_out;
}

Error ByteStream::unreadable(const char* reason) const {
  const bool is_compressed = gzip_ || archive_filter_count(archive_.get()) > 1;
  return failed(fmt("can't read {}: {}", name_, reason == nullptr ? "it is damaged or cut short" : reason),
                is_compressed ? "run again once it is written, or replace it with a sound copy" : "");
}

}  // namespace granary::sources
