#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "cli/console.hpp"

namespace granary::cli {
namespace {

constexpr std::string_view overview =
    "Granary turns files and databases into a dimensional warehouse, with its history.";

constexpr std::string_view epilogue = R"(
Run `granary COMMAND --help` for a command's options.
Exit status: 0 success; 1 a step or query failed, or verify found a difference;
2 a wrong call or an invalid project; 3 the warehouse is in use; 130 interrupted.)";

std::string examples_text(const Names& examples) {
  return "Examples:\n  " + join(examples, "\n  ");
}

void add_parameter(CLI::App& app, const Parameter& parameter, Arguments& arguments) {
  const auto store = [&arguments, parameter](const Names& values) {
    arguments.set(parameter.name,
                  values == Names{""} && !parameter.implied.empty() ? Names{parameter.implied} : values);
    return true;
  };
  if (parameter.arity == Arity::Flag) {
    app.add_flag_callback(parameter.name, [store] { store({"true"}); }, parameter.help)->disable_flag_override();
    return;
  }
  CLI::Option* option = app.add_option(parameter.name, CLI::callback_t(store), parameter.help);
  option->type_name(parameter.value_name)->required(parameter.arity == Arity::Required);
  if (parameter.arity == Arity::Many) option->expected(1, -1)->allow_extra_args();
  if (!parameter.implied.empty()) option->expected(0, 1);
}

// The commands as the library sees them.
class CommandLine {
 public:
  explicit CommandLine(const std::vector<Command>& commands) : root_(std::string(overview), "granary") {
    root_.allow_extras();  // they are refused here, with the nearest valid word
    root_.require_subcommand(0, 1);
    root_.get_formatter()->enable_footer_formatting(false);
    root_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    root_.set_version_flag("--version", "granary " GRANARY_VERSION, "Print the version and exit");
    for (const Parameter& parameter : common_parameters()) add_parameter(root_, parameter, arguments_);
    for (const Command& command : commands) add(command);
    root_.footer(examples_text({"granary init shop --example shop && cd shop", "granary run",
                                "granary query \"select * from mart.revenue_by_city\""}) +
                 "\n" + std::string(epilogue));
  }

  int run(const Names& words) {
    try {
      root_.parse(Names(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
      print_line(version.what());
      return 0;
    } catch (const CLI::CallForHelp&) {
      refuse_extras();
      print(root_.help());
      return 0;
    } catch (const CLI::ParseError& error) {
      refuse_extras();
      throw invalid({}, error.what(), see_help());
    }
    refuse_extras();
    if (&chosen() != &root_) return commands_.at(&chosen())->run(arguments_);
    print_note(root_.help());
    return static_cast<int>(Failure::Invalid);
  }

 private:
  void add(const Command& command) {
    const size_t space = command.name.find(' ');
    CLI::App& parent = space == std::string::npos ? root_ : *root_.get_subcommand(command.name.substr(0, space));
    CLI::App& app = *parent.add_subcommand(command.name.substr(space + 1), command.summary);
    app.group("COMMANDS")->subcommand_fallthrough(false)->footer(examples_text(command.examples));
    for (const Parameter& parameter : command.parameters) add_parameter(app, parameter, arguments_);
    for (const Parameter& parameter : common_parameters()) add_parameter(app, parameter, arguments_);
    commands_[&app] = &command;
  }

  const CLI::App& chosen() const {
    const CLI::App* app = &root_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  std::string see_help() const {
    return fmt("see `granary {}--help`", &chosen() == &root_ ? "" : commands_.at(&chosen())->name + " ");
  }

  void refuse_extras() const {
    for (const std::string& word : root_.remaining(true)) {
      if (word == "--") continue;
      if (word.starts_with('-')) refuse_option(word.substr(0, word.find('=')));
      if (&chosen() == &root_) refuse_command(word);
      throw invalid({}, fmt("unexpected argument '{}'", word), "quote an argument that has spaces; " + see_help());
    }
  }

  [[noreturn]] void refuse_option(const std::string& word) const {
    Names options;
    for (const CLI::Option* option : chosen().get_options()) {
      if (option->nonpositional()) options.push_back(option->get_name());
    }
    if (contains(options, word)) throw invalid({}, fmt("{} must come after the command", word), see_help());
    throw invalid({}, fmt("unknown option '{}'", word), suggestion(word, options));
  }

  [[noreturn]] void refuse_command(const std::string& word) const {
    Names names;
    for (const CLI::App* app : root_.get_subcommands(nullptr)) names.push_back(app->get_name());
    throw invalid({}, fmt("unknown command '{}'", word), suggestion(word, names));
  }

  CLI::App root_;
  Arguments arguments_;
  std::map<const CLI::App*, const Command*> commands_;
};

}  // namespace

std::vector<Parameter> common_parameters() {
  return {{"--project", Arity::Optional, "The project's folder (default: .)", "DIR"},
          {"--now", Arity::Optional, "The clock; UTC unless it has an offset", "TIMESTAMP"}};
}

int dispatch(const std::vector<Command>& commands, const Names& words) {
  const bool asks_for_help = !words.empty() && words.front() == "help";
  return CommandLine(commands).run(asks_for_help ? concat({words.begin() + 1, words.end()}, {"--help"}) : words);
}

}  // namespace granary::cli
