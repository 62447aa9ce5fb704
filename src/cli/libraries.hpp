#pragma once

namespace granary::cli {

// Tells the native libraries where their certificates and plugins are, wherever the program was moved to. What the
// user has set wins. It changes the environment, so call it before any thread starts.
void locate_library_files();

}  // namespace granary::cli
