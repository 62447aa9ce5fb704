#include "cli/completion.hpp"

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"

namespace granary::cli {
namespace {

int completion(const Arguments& arguments) {
  const std::map<std::string, decltype(&bash_completion)> scripts{
      {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
  const std::string shell = arguments.get("SHELL");
  if (!scripts.contains(shell)) throw invalid({}, fmt("there is no script for '{}'", shell), "name bash, zsh or fish");
  print(scripts.at(shell)(all_commands()));
  return 0;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Print a script that completes these commands in a shell",
          {{"SHELL", Arity::Required, "The shell", "bash|zsh|fish"}},
          {"source <(granary completion bash)", "granary completion fish >granary.fish"},
          completion};
}

}  // namespace granary::cli
