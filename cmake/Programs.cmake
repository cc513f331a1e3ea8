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

# add_folder(TARGET FOLDER [SMALL] [USES TARGET...] [LOADS LIBRARY...])
# A static library of a folder's files. It can include the headers only of the folders that it USES, and of those
# that they use: its include path holds nothing but links to them. So includes run one way, or the build fails.
# A program with the property LOADS_NO_LIBRARY is linked without the LOADS, and may call nothing that needs them.
# SMALL is for code that has no hot loop but is part of wrapping a command, much of whose cost is faulting it in.
function(add_folder target folder)
  cmake_parse_arguments(PARSE_ARGV 2 "" "SMALL" "" "USES;LOADS")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  add_library(${target} STATIC ${sources})
  if(_SMALL)
    # At -Os GCC warns falsely of std::optional.
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endif()
  set(view ${PROJECT_BINARY_DIR}/folders/${target})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
  target_link_libraries(${target} PUBLIC ${_USES})
  foreach(library ${_LOADS})
    target_link_libraries(${target} PUBLIC $<$<NOT:$<BOOL:$<TARGET_PROPERTY:LOADS_NO_LIBRARY>>>:${library}>)
  endforeach()
endfunction()
