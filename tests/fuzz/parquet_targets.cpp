#include <array>
#include <bit>
#include <fstream>

#include "base/temporary_folder.hpp"
#include "sources/files/parquet_footer.hpp"
#include "target.hpp"

namespace granary::fuzz {
namespace {

bool decode_footer(std::string_view footer) {
  static const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "rows.parquet";
  const auto size = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(footer.size()));
  std::ofstream(file, std::ios::binary) << "PAR1" << footer << std::string_view(size) << "PAR1";
  const sources::ParquetFooter read(file, "rows.parquet");
  for (const sources::ParquetFooter::Leaf& leaf : read.odd_leaves())
    require(leaf.column < read.column_names().size(), "a leaf is of no column");
  read.expose(read.odd_leaves(), file);
  require(sources::ParquetFooter(file, "rows.parquet").column_names() == read.column_names(),
          "a copy has other columns");
  return true;
}

}  // namespace

std::vector<Target> parquet_targets() {
  using namespace std::string_literals;
  // A version, and a schema of a root and one column: an INT96, or a decimal of 65 digits.
  const std::string root = "\x15\x02\x19\x2c\x48\x01r\x15\x02\x00"s;
  return {{"Parquet's footers",
           {root + "\x15\x06\x38\x01t\x00\x00"s, root + "\x15\x0c\x38\x01n\x25\x0a\x15\x04\x15\x82\x01\x00\x00"s},
           decode_footer,
           4}};
}

}  // namespace granary::fuzz
