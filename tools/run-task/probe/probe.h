// Finds out, in run-task-probe, what needs hwloc or simdjson, which a supervisor is too small to load.
#pragma once

#include "record/record_reader.h"
#include "resources/probe_client.h"

namespace tu::run {

// Asks hwloc, or reads the file in HWLOC_XMLFILE. The bus also shows GPUs that a container or a cgroup keeps from us,
// so the GPUs found here serve only where no driver can be asked.
Topology discover(bool with_gpus);

// Reads a task's $RUN_TASK_EVENTS. Lines that are not events or results are skipped, with one warning for them all.
TaskNotes read_events(TextInput input);

}  // namespace tu::run
