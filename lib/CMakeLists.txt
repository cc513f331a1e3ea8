# Static, so that a program takes only the parts that it uses.
add_library(taskutils STATIC
  base/environment.cpp
  base/error.cpp
  base/fd.cpp
  base/format.cpp
  base/heartbeat.cpp
  base/ids.cpp
  base/json_writer.cpp
  base/large_vector.cpp
  base/parallel.cpp
  base/paths.cpp
  base/source.cpp
  base/text.cpp
  base/units.cpp
  cache/cache.cpp
  cache/snapshot.cpp
  cli/command.cpp
  cli/completions.cpp
  cli/program.cpp
  cli/progress.cpp
  graph/adjacency.cpp
  graph/cycles.cpp
  graph/names.cpp
  process/child_environment.cpp
  process/fatal_signal.cpp
  process/launch.cpp
  process/vfork.cpp
  record/last_attempt.cpp
  record/record.cpp
  record/slurm_state.cpp
  task/kind.cpp
  task/task_options.cpp
  task/scheduler.cpp
  task/task.cpp
)
target_include_directories(taskutils PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(taskutils SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
# Before glibc 2.34, timers are in librt.
target_link_libraries(taskutils PUBLIC Threads::Threads rt XxHash PRIVATE CLI11::CLI11 BoostProcess)
set_source_files_properties(cli/command.cpp PROPERTIES COMPILE_DEFINITIONS TASKUTILS_VERSION="${PROJECT_VERSION}")

# The parts that need shared libraries stand apart, so that run-task can do without any.
add_library(taskutils-readers STATIC
  base/csv_reader.cpp
  base/json_reader.cpp
  base/json_text.cpp
  base/text_input.cpp
  base/zstd_reader.cpp
  frame/frame_reader.cpp
  record/record_reader.cpp
  task/task_reader.cpp
)
target_link_libraries(taskutils-readers PUBLIC taskutils Zstd PRIVATE simdjson::simdjson)
