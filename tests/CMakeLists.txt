find_package(GTest CONFIG REQUIRED)

# Each tool's tests see that tool's headers only, since the tools have files of the same names.
function(add_unit_tests name library)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} GTest::gtest)
  target_compile_options(${name} PRIVATE -O0)  # the code under test is optimised; this compiles in half the time
  target_compile_definitions(${name} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_link_libraries(unit-tests PRIVATE ${name})
endfunction()

# zstd must come first: GraphBLAS 9 exports parts of its own copy of the compressor. No other program has both.
add_program(unit-tests testbin "GTest::gtest_main;${Zstd_LIBRARY}")
add_unit_tests(lib-tests taskutils-readers unit/lib_test.cpp unit/frame_test.cpp)
add_unit_tests(tsort-tests tsort-logic unit/tsort_test.cpp unit/tsort_queries_test.cpp)
add_unit_tests(run-tests "run-logic;taskutils-readers;Hwloc" unit/run_test.cpp unit/orders_test.cpp)
add_unit_tests(profile-tests profile-logic unit/profile_test.cpp unit/bound_test.cpp)
add_test(NAME unit COMMAND unit-tests)

# Its use of memory must be known, so no sanitizer may add to it.
add_program(workload testbin "" testbed/workload.cpp)
set_target_properties(workload PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror" LINK_OPTIONS "-static-libstdc++;-static-libgcc")

add_subdirectory(fuzz)
