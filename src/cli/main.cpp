#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "cli/command_line.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/libraries.hpp"
#include "cli/signals.hpp"

namespace granary::cli {
namespace {

int report(const std::exception& error, Failure failure) {
  print_note(fmt("error: {}", error.what()));
  return static_cast<int>(failure);
}

int run(const Names& words) {
  try {
    locate_library_files();
    watch_signals();
    const int status = dispatch(all_commands(), words);
    flush_results();
    return status;
  } catch (const Interrupted&) {
    print_note("interrupted: nothing is lost, and the next run goes on from here");
    return interrupted_status;
  } catch (const Error& error) {
    return report(error, error.failure());
  } catch (const std::exception& error) {
    return report(error, Failure::Failed);
  }
}

}  // namespace
}  // namespace granary::cli

int main(int argc, char** argv) {
  return granary::cli::run({argv + 1, argv + argc});
}
