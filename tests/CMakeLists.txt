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
add_unit_tests(lib-tests taskutils unit/lib_test.cpp unit/frame_test.cpp)
add_unit_tests(tsort-tests tsort-cli unit/tsort_test.cpp unit/tsort_queries_test.cpp)
add_unit_tests(run-tests run-cli unit/run_test.cpp unit/orders_test.cpp unit/policy_test.cpp unit/schedule_test.cpp
               unit/scenario_test.cpp unit/slurm_test.cpp unit/placeholder_test.cpp unit/gpu_test.cpp
               unit/judge_test.cpp unit/mentions_test.cpp unit/nesting_test.cpp unit/site_test.cpp
               unit/results_test.cpp unit/workers_test.cpp unit/fakes.cpp)
add_unit_tests(observer-tests "run-observer;run-resume" unit/observer_test.cpp)
add_unit_tests(profile-tests profile-cli unit/profile_test.cpp unit/bound_test.cpp)
add_test(NAME unit COMMAND unit-tests)

# Its use of memory must be known, so no sanitizer may add to it.
add_program(workload testbin "" testbed/workload.cpp)
set_target_properties(workload PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror" LINK_OPTIONS "-static-libstdc++;-static-libgcc")

add_program(file-user testbin "" testbed/file_user.cpp)
set_target_properties(file-user PROPERTIES COMPILE_OPTIONS "-Wall;-Werror;-pthread" INSTALL_RPATH "" SKIP_BUILD_RPATH ON
                      LINK_OPTIONS "-pthread;$<IF:$<BOOL:${TASKUTILS_STATIC}>,-static,-static-libstdc++$<SEMICOLON>-static-libgcc>")

add_library(no-locks MODULE testbed/no_locks.cpp)
set_target_properties(no-locks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)

add_program(instant-worker testbin run-workers testbed/instant_worker.cpp)

# Stand-ins for NVIDIA's library, as new drivers and old ones have it, where its header is at hand.
find_path(NVML_INCLUDE nvml.h HINTS ${NVML_PREFIX}/targets/x86_64-linux/include ${NVML_PREFIX}/targets/sbsa-linux/include)
if(NVML_INCLUDE)
  foreach(age new old)
    add_library(nvml-${age} SHARED testbed/fake_nvml.cpp)
    target_include_directories(nvml-${age} SYSTEM PRIVATE ${NVML_INCLUDE})
    target_include_directories(nvml-${age} PRIVATE ${PROJECT_SOURCE_DIR}/tools/run-task)
    set_target_properties(nvml-${age} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin/nvml-${age})
  endforeach()
  target_compile_definitions(nvml-old PRIVATE OLD_DRIVER)
endif()

add_subdirectory(fuzz)
