#pragma once

#include "sources/connector.hpp"
#include "sources/files/text_stream.hpp"

namespace granary::sources {

struct JsonPage {
  int64_t rows = 0;
  size_t hash = 0;             // of the rows
  bool is_one_object = false;  // that stood where the list of rows would
  std::string next;            // what leads to the next page; empty if that is missing, null or false
};

class RowMaker;

// Reads documents in turn as the rows of one part, numbered from 1.
class JsonPages {
 public:
  // `next_path` is the dotted path to JsonPage::next, or empty.
  JsonPages(const project::FileSettings& settings, std::string next_path, Sink& sink);
  ~JsonPages();

  JsonPage read(TextStream& text);

 private:
  Names records_path_;
  std::string next_path_;
  Sink& sink_;
  std::unique_ptr<RowMaker> rows_;
  bool has_begun_ = false;
};

}  // namespace granary::sources
