cmake_minimum_required(VERSION 3.28)
project(granary VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # clang-tidy can't read GCC's module flags
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(GRANARY_PRECOMPILE "Precompile the standard headers" OFF)

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror -Wno-missing-field-initializers)

find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h REQUIRED)
foreach(library duckdb sqlite3 archive iconv)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  list(APPEND native_libraries ${${library}_LIBRARY})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/")
add_library(granary_core STATIC ${sources})
target_include_directories(granary_core PUBLIC src)
target_include_directories(granary_core SYSTEM PRIVATE ${DUCKDB_INCLUDE})
target_link_libraries(granary_core PUBLIC ${native_libraries} yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json
                                          Threads::Threads)
if(GRANARY_PRECOMPILE)
  target_precompile_headers(granary_core PRIVATE <algorithm> <chrono> <filesystem> <format> <functional> <map>
                            <memory> <optional> <ranges> <set> <string> <variant> <vector>)
endif()
