# Builds web/ into the program. The assembler embeds the files, since a compiler is slow to read them as literals.
find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(page ${PROJECT_BINARY_DIR}/page)

set(page_packages ${web}/node_modules/.installed)
add_custom_command(
  OUTPUT ${page_packages}
  COMMAND ${NPM} ci --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${page_packages}
  DEPENDS ${web}/package-lock.json
  WORKING_DIRECTORY ${web}
  COMMENT "Installing the page's libraries"
  VERBATIM)
add_custom_target(page_packages DEPENDS ${page_packages})

set(page_names index.html app.js app.css icon.svg licences.txt)
set(page_types text/html text/javascript text/css image/svg+xml text/plain)
list(TRANSFORM page_names PREPEND ${page}/ OUTPUT_VARIABLE page_paths)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(
  OUTPUT ${page_paths}
  COMMAND ${NPM} run --silent check
  COMMAND ${NODE} build.ts ${page}
  DEPENDS page_packages ${page_packages} ${web}/build.ts ${web}/tsconfig.json ${web}/biome.json ${page_sources}
  WORKING_DIRECTORY ${web}
  COMMENT "Checking and bundling the page"
  VERBATIM)

set(page_data "")
set(page_entries "")
foreach(name type IN ZIP_LISTS page_names page_types)
  string(MAKE_C_IDENTIFIER granary_page_${name} symbol)
  string(APPEND page_data "extern \"C\" const char ${symbol}[];\n"
         "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${page}/${name}\"\n.byte 0\n.popsection)\");\n")
  string(APPEND page_entries "      {\"/${name}\", \"${type}; charset=utf-8\", ${symbol}},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.cpp @ONLY CONTENT [[
#include "server/page.hpp"

@page_data@
std::vector<granary::server::PageFile> granary::server::page_files() {
  return {
@page_entries@  };
}
]])

add_library(granary_page STATIC ${PROJECT_BINARY_DIR}/page_files.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/page_files.cpp PROPERTIES OBJECT_DEPENDS "${page_paths}")
target_include_directories(granary_page PRIVATE src)
# Only programs wait for the page; the library's own files don't.
target_link_libraries(granary_core INTERFACE granary_page)
