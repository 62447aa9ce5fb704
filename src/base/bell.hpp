#pragma once

#include <sys/eventfd.h>

#include "base/descriptor.hpp"

namespace granary {

// Wakes a thread that waits in poll(): the descriptor is readable from ring() until silence().
class Bell {
 public:
  void ring() const { eventfd_write(descriptor(), 1); }

  void silence() const {
    eventfd_t rings = 0;
    eventfd_read(descriptor(), &rings);
  }

  int descriptor() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace granary
