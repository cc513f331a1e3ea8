// What run-task-probe finds out for a supervisor, which is too small to load hwloc or simdjson.
#pragma once

#include "record/record_reader.h"
#include "resources/probe_client.h"

namespace tu::run {

// From hwloc, or from the file in HWLOC_XMLFILE. The bus also shows GPUs that a container or a cgroup keeps from us, so
// these serve only where no driver can be asked.
Topology discover(bool with_gpus);

// From a task's $RUN_TASK_EVENTS. Lines that are no events are skipped, with one warning for them all.
TaskNotes read_events(TextInput input);

}  // namespace tu::run
