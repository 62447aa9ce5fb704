#pragma once

#include "sources/files/likeness.hpp"

// A file of changes is one delivery of rows, wherever it is moved and however it is compressed or rotated.
namespace granary::sources {

// The stamp of a known file that a collect has found missing. Another file with its name is another delivery.
constexpr std::string_view gone = "gone";

struct Delivery {
  Part file;
  const Part* known = nullptr;  // its last read, if it has had one
  Likeness likeness = Likeness::Other;
};

// Finds which of the `known` files each of these is. No two are the same one. It adds those that were rotated to a name
// that is not among them.
std::vector<Delivery> recognise(FileStore& store, std::vector<Part> files, const std::map<std::string, Part>& known,
                                bool path_was_edited);

// By name, but with a log's rotated files before it, oldest first, and files that have moved before all others.
void sort_oldest_first(std::vector<Delivery>& deliveries);

}  // namespace granary::sources
