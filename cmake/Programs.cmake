# The build tree has the layout of an installation, so programs find their helpers the same way in both.

# A tool's logic, as a library that its programs and the unit tests link.
function(add_tool_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC taskutils)
endfunction()

function(add_completions program)
  foreach(entry bash:bash-completion/completions/${program} zsh:zsh/site-functions/_${program}
                fish:fish/vendor_completions.d/${program}.fish)
    string(REGEX MATCH "(.*):(.*)/(.*)" entry ${entry})
    set(directory ${PROJECT_BINARY_DIR}/share/${CMAKE_MATCH_2})
    file(MAKE_DIRECTORY ${directory})
    add_custom_command(TARGET ${program} POST_BUILD
                       COMMAND ${program} --completions ${CMAKE_MATCH_1} >${directory}/${CMAKE_MATCH_3})
  endforeach()
endfunction()

function(add_program name directory library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  if(TASKUTILS_BUNDLE AND NOT directory STREQUAL "testbin")
    file(RELATIVE_PATH libraries /${directory} /lib/taskutils)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries}")
    install(TARGETS ${name} RUNTIME_DEPENDENCY_SET bundled DESTINATION ${directory})
  elseif(NOT directory STREQUAL "testbin")
    install(TARGETS ${name} DESTINATION ${directory})
  endif()
  if(directory STREQUAL "bin")
    add_completions(${name})
  endif()
endfunction()
