#include "cli/console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"

namespace granary::cli {
namespace {

Error output_failure() {
  return failed("can't write the output: " + std::generic_category().message(errno));
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw output_failure();
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void flush_results() {
  if (std::fflush(stdout) != 0) throw output_failure();
}

void print_note(std::string_view text) {
  std::fputs((printable(text, "\n\t") + "\n").c_str(), stderr);
}

std::string printable(std::string_view text, std::string_view keep) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && byte < 0xA0 && shown.ends_with('\xC2')) {  // U+0080 to U+009F
      shown.pop_back();
      shown += fmt("\\u{:04x}", byte);
    } else if ((byte >= 0x20 && byte != 0x7F) || keep.contains(c)) {
      shown += c;
    } else if (const size_t common = std::string_view("\n\r\t").find(c); common != std::string_view::npos) {
      shown += fmt("\\{}", "nrt"[common]);
    } else {
      shown += fmt("\\x{:02x}", byte);
    }
  }
  return shown;
}

size_t display_width(std::string_view text) {
  // std::format knows the widths of characters, and tells them only by how it pads.
  const size_t room = 2 * text.size() + 1;
  return room - (fmt("{:<{}}", text, room).size() - text.size());
}

}  // namespace granary::cli
