#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/examples.hpp"

namespace granary::cli {
namespace {

namespace fs = std::filesystem;

std::vector<ExampleFile> files_of(const std::string& example) {
  std::vector<ExampleFile> files;
  Names examples;
  for (const ExampleFile& file : example_files()) {
    if (file.example == example) files.push_back(file);
    if (!contains(examples, file.example)) examples.emplace_back(file.example);
  }
  if (files.empty()) throw invalid({}, fmt("there is no example '{}'", example), suggestion(example, examples));
  return files;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code ignored;  // the write fails too
  fs::create_directories(path.parent_path(), ignored);
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush)) {
    throw failed(fmt("can't write {}", path.string()), "name a folder that you may write to");
  }
}

int init(const Arguments& arguments) {
  const fs::path folder = arguments.get("DIR", arguments.get("--project", "."));
  const std::vector<ExampleFile> files = files_of(arguments.get("--example", "blank"));
  for (const ExampleFile& file : files) {
    if (const fs::path path = (folder / file.path).lexically_normal(); fs::exists(path)) {
      throw invalid({}, fmt("{} already exists", path.string()), "name a new folder: granary init DIR");
    }
  }
  for (const ExampleFile& file : files) write_file(folder / file.path, file.content);
  print_line(fmt("Started a project in {}", printable(fs::canonical(folder).string())));
  print_line(arguments.has("--example") ? "Read its granary.yml, and run `granary run` there."
                                        : "Describe your sources in its granary.yml, and run `granary run` there.");
  return 0;
}

}  // namespace

Command init_command() {
  return {"init",
          "Start a project",
          {{"DIR", Arity::Optional, "Its folder (default: .)"},
           {"--example", Arity::Optional, "Copy a working example: shop", "NAME", "shop"}},
          {"granary init warehouse", "granary init shop --example shop"},
          init};
}

}  // namespace granary::cli
