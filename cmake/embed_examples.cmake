# Writes the files under the folder EXAMPLES into the C++ file OUTPUT, for `granary init`.
# FILES lists them, each as <example>/<path>.
set(entries "")
foreach(file IN LISTS FILES)
  string(REGEX MATCH "^([^/]+)/(.+)$" whole "${file}")
  file(READ "${EXAMPLES}/${file}" content)
  string(APPEND entries "      {\"${CMAKE_MATCH_1}\", \"${CMAKE_MATCH_2}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"cli/examples.hpp\"

std::vector<granary::cli::ExampleFile> granary::cli::example_files() {
  return {
${entries}  };
}
")
