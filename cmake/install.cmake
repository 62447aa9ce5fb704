# What an installation holds. `./dev install` copies it to a prefix, and `./dev package` into an archive.

# The libraries get a folder of their own, so that they shadow none of the system's.
set(private lib/granary)
set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}")

# install(TARGETS) would make room for this path with empty entries, by which the built program would load libraries
# from the current folder.
set(rpath "$ORIGIN/../${private}/lib:$ORIGIN/../${private}/lib/mariadb")
set_property(TARGET granary APPEND PROPERTY BUILD_RPATH ${rpath})
install(PROGRAMS $<TARGET_FILE:granary> DESTINATION bin)
install(CODE "
  file(RPATH_SET FILE \"${installed}/bin/granary\" NEW_RPATH [[${rpath}]])
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_STRIP}\" \"${installed}/bin/granary\")")

install(FILES packaging/granary.schema.json DESTINATION share/granary)
install(FILES README.md ARCHITECTURE.md LICENSE DESTINATION share/doc/granary)
install(DIRECTORY docs DESTINATION share/doc/granary)

install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_PREFIX_PATH}/bin/python\"
    \"${PROJECT_SOURCE_DIR}/packaging/bundle.py\" \"$<TARGET_FILE:granary>\" \"${CMAKE_PREFIX_PATH}\"
    \"${installed}/${private}\" \"${installed}/share/doc/granary/third-party\")")
install(FILES ${page}/licences.txt DESTINATION share/doc/granary/third-party/page)

function(install_completion shell folder name)
  install(CODE "
    file(MAKE_DIRECTORY \"${installed}/${folder}\")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${installed}/bin/granary\" completion ${shell}
      OUTPUT_FILE \"${installed}/${folder}/${name}\")")
endfunction()
install_completion(bash share/bash-completion/completions granary)
install_completion(zsh share/zsh/site-functions _granary)
install_completion(fish share/fish/vendor_completions.d granary.fish)

set(CPACK_GENERATOR TGZ)
set(CPACK_SYSTEM_NAME linux-x86_64)
include(CPack)
