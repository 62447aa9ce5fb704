#pragma once

#include "sources/files/store.hpp"

namespace granary::sources {

// A file that a table's path matches.
struct Found {
  Part part;
  bool is_news = true;
  int64_t known_lines = 0;  // at its start, which are as they were when it was last read
};

// Reads one table's files, each in its own format.
class FileReader {
 public:
  FileReader(engine::Database& session, FileStore& store, const project::Source& source, const Request& request)
      : session_(session), store_(store), source_(source), table_(request.table), memory_(request.memory) {}

  // A file of nothing but white space is as absent as one of no bytes.
  bool has_content(const Part& part) const;

  // Also gives each part its digest, if it has none, and its whole lines.
  void read(std::span<Found> files, Sink& sink) const;

 private:
  project::FileFormat format_of(const Part& part) const;
  void read_rows(Found& file, Sink& sink) const;

  engine::Database& session_;
  FileStore& store_;
  const project::Source& source_;
  const project::SourceTable& table_;
  Memory& memory_;
};

}  // namespace granary::sources
