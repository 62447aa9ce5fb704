# Programs that the fault tests need.
add_library(fault_shim MODULE EXCLUDE_FROM_ALL shim.cpp)
target_include_directories(fault_shim SYSTEM PRIVATE ${DUCKDB_INCLUDE})
target_compile_options(fault_shim PRIVATE -U_FORTIFY_SOURCE) # which would define some of the same functions
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS} rt)
set_target_properties(fault_shim PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
