#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "base/text.hpp"

namespace granary::sources {

// The schema in a Parquet file's footer. DuckDB reads some of its types with a loss, and has no setting for the raw
// values, so it is given a copy whose schema calls them something else.
class ParquetFooter {
 public:
  enum class Oddity : uint8_t {
    None,
    Untyped,      // its writer had only NULLs
    Int96,        // an instant; raw, it is 8 bytes of nanoseconds and 4 of a Julian day, the least byte first
    Nanoseconds,  // an instant; raw, it is a TIMESTAMP_NS in UTC
    WideDecimal,  // of over 38 digits; raw, it is the bytes of a whole number, the greatest first
  };

  // A column, or a member at any depth of one.
  struct Leaf {
    size_t column = 0;
    bool is_member = false;
    Oddity oddity = Oddity::None;
    int64_t precision = 0;
    int64_t scale = 0;
    size_t element = 0;  // of the schema
  };

  // `name` is for messages.
  ParquetFooter(const std::filesystem::path& file, std::string name);

  const Names& column_names() const { return column_names_; }
  const std::vector<Leaf>& odd_leaves() const { return odd_leaves_; }
  bool is_by_spark() const { return bytes_.contains("org.apache.spark."); }

  // Gives a copy of the file a footer by which these are read raw.
  void expose(std::span<const Leaf> leaves, const std::filesystem::path& copy) const;

 private:
  struct Field {
    uint8_t type = 0;
    std::string bytes;
  };
  using Element = std::map<int64_t, Field>;  // by their numbers in parquet.thrift

  void read_schema();
  void find_leaves();

  std::string name_;
  uintmax_t offset_ = 0;  // in the file
  std::string bytes_;
  size_t schema_start_ = 0;  // of its elements, in bytes_
  size_t schema_end_ = 0;
  std::vector<Element> elements_;
  Names column_names_;
  std::vector<Leaf> odd_leaves_;
};

}  // namespace granary::sources
