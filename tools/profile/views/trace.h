// Writes Chrome trace JSON, for Perfetto and chrome://tracing.
#pragma once

#include "history/history.h"
#include "io/output.h"

namespace tu::profile {

void write_trace(const History& history, Output& out);

}  // namespace tu::profile
