add_tool_library(run-logic
  channel.cpp
  driver/capacity.cpp
  driver/dry_run.cpp
  driver/graph_loop.cpp
  driver/graph_run.cpp
  driver/jobserver.cpp
  driver/map_run.cpp
  driver/plan.cpp
  driver/resume.cpp
  driver/skip_records.cpp
  driver/slots.cpp
  driver/tally.cpp
  expand.cpp
  job.cpp
  lease/lease.cpp
  lease/lock_set.cpp
  lease/topology.cpp
  log.cpp
  make_recipes.cpp
  options.cpp
  plain_command.cpp
  probe/discover.cpp
  probe/events.cpp
  probe_client.cpp
  signals.cpp
  single.cpp
  site.cpp
  slurm/arrays.cpp
  slurm/batch.cpp
  slurm/commands.cpp
  slurm/journal.cpp
  slurm/on_node.cpp
  slurm/order.cpp
  slurm/steps.cpp
  supervisor/binding.cpp
  supervisor/inbox.cpp
  supervisor/meter.cpp
  supervisor/process_tree.cpp
  supervisor/redirections.cpp
  supervisor/relay.cpp
  supervisor/staging.cpp
  supervisor/supervisor.cpp
  supervisor/watch.cpp
  supervisor_link.cpp
)
add_program(run-task bin run-logic main.cpp)
add_program(run-task-supervisor libexec/taskutils run-logic supervisor/main.cpp)
add_program(run-task-driver libexec/taskutils "run-logic;taskutils-readers" driver/main.cpp)
add_program(run-task-probe libexec/taskutils "run-logic;taskutils-readers" probe/main.cpp)
add_program(run-task-slurm libexec/taskutils "run-logic;taskutils-readers" slurm/main.cpp)
add_dependencies(run-task run-task-supervisor run-task-driver run-task-probe run-task-slurm)
target_include_directories(run-logic SYSTEM PRIVATE ${Hwloc_INCLUDE_DIR})
target_link_libraries(run-task-probe PRIVATE Hwloc)
configure_file(run-task.mk ${PROJECT_BINARY_DIR}/share/taskutils/run-task.mk COPYONLY)

# Loading shared libraries would take longer than all the rest of wrapping a short command.
# The check must run: conda-forge's libstdc++ names pthread functions weakly, and linked statically it calls null.
include(CheckCXXSourceRuns)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_cxx_source_runs("#include <thread>\nint main() { std::thread([] {}).join(); std::thread([] {}).detach(); }"
  TASKUTILS_STATIC_WORKS)
option(TASKUTILS_STATIC "Link run-task and its supervisor statically" ${TASKUTILS_STATIC_WORKS})
if(NOT TASKUTILS_SANITIZE)
  foreach(program run-task run-task-supervisor)
    target_link_options(${program} PRIVATE $<IF:$<BOOL:${TASKUTILS_STATIC}>,-static,-static-libstdc++$<SEMICOLON>-static-libgcc>)
    if(TASKUTILS_STATIC)
      set_target_properties(${program} PROPERTIES INSTALL_RPATH "" SKIP_BUILD_RPATH ON)
    endif()
  endforeach()
endif()
