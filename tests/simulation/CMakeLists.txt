# granary-sabotaged is granary with faults planted in a copy of the pipe rewrite. See sabotage.py.
set(original ${PROJECT_SOURCE_DIR}/src/plan/derive/pipe.cpp)
add_custom_command(
  OUTPUT sabotaged_pipe.cpp
  COMMAND ${CMAKE_COMMAND} -DORIGINAL=${original} -DOUTPUT=sabotaged_pipe.cpp -P
          ${CMAKE_CURRENT_SOURCE_DIR}/plant_faults.cmake
  DEPENDS ${original} plant_faults.cmake
  VERBATIM)

# The copy defines all that the original does, so the linker leaves the original in the library.
add_executable(granary-sabotaged EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/sabotaged_pipe.cpp)
target_link_libraries(granary-sabotaged PRIVATE granary_cli)
set_target_properties(granary-sabotaged PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
