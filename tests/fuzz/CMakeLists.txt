# Each program serves several parsers; FUZZ_TARGET names the one to feed.
# Any compiler builds the targets' code, so that it is checked with the rest; only clang can link it.
add_custom_target(fuzzers)
function(add_fuzzer name library)
  add_library(fuzz-${name}-code OBJECT ${name}_fuzzer.cpp)
  target_link_libraries(fuzz-${name}-code PUBLIC ${library})
  target_compile_options(fuzz-${name}-code PRIVATE -O0)
  if(TASKUTILS_SANITIZE MATCHES fuzzer)
    add_program(fuzz-${name} testbin fuzz-${name}-code)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz-${name})
  endif()
endfunction()

add_fuzzer(lib taskutils)
add_fuzzer(tsort tsort-cli)
add_fuzzer(profile "profile-hdf5-database;profile-cli")
add_fuzzer(pack pack-logic)
add_fuzzer(run run-cli)
