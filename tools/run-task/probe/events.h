// The file of events that a task writes to $RUN_TASK_EVENTS.
#pragma once

#include "base/text_input.h"
#include "record/record.h"

namespace tu::run {

// Lines that are no events are skipped, with one warning for them all.
std::vector<Event> read_events(TextInput input);

}  // namespace tu::run
