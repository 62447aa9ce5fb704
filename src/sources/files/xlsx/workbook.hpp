#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/xml.hpp"
#include "sources/files/xlsx/numbers.hpp"

namespace granary::sources::xlsx {

// Gathers the text of a string that may be in several runs, without its phonetic guides.
class RichText {
 public:
  void open(std::string_view element);
  void close(std::string_view element, const std::string& text);
  size_t size() const { return text_.size(); }
  std::string take();

 private:
  std::string text_;
  bool in_guide_ = false;
};

// With each _x000D_ as the character that it stands for.
std::string unescaped(std::string text);

// An xlsx file, which is a zip of XML members, and what its sheets share.
class Workbook {
 public:
  // `name` is for messages.
  Workbook(std::filesystem::path file, std::string name);

  struct Sheet {
    std::string name;
    std::string member;
    bool is_hidden = false;
  };

  const Sheet& sheet_named(const std::string& name) const;

  // There is at least one.
  std::vector<Sheet> shown_sheets() const;

  // Its writer says that the results of its formulas are yet to be worked out.
  bool awaits_calculation() const { return awaits_calculation_; }

  // A sheet may be of any size, as it is not kept. Stops early once `enough` says so.
  void parse_sheet(const std::string& member, XmlHandlers handlers, const std::function<bool()>& enough) const;

  std::string shared_string(std::string_view index) const;
  std::string number(const std::string& stored, size_t style) const;

  Error damaged(const std::string& cause) const;

 private:
  struct Relation {
    std::string id;
    std::string type;  // the last word of its address
    std::string member;
  };

  void parse(const std::string& member, XmlHandlers handlers, size_t most_bytes,
             const std::function<bool()>& enough = {}) const;
  Error too_large(const std::string& member, size_t most_bytes) const;
  std::vector<Relation> relations_of(const std::filesystem::path& member) const;
  void read_sheets(const std::string& member, const std::vector<Relation>& relations);
  void read_strings(const std::string& member);
  void read_styles(const std::string& member);

  std::filesystem::path file_;
  std::string name_;
  std::vector<Sheet> sheets_;
  std::string strings_;                     // end to end
  std::vector<uint32_t> string_bounds_{0};  // in that
  std::vector<NumberFormat> styles_;
  bool counts_from_1904_ = false;
  bool awaits_calculation_ = false;
};

}  // namespace granary::sources::xlsx
