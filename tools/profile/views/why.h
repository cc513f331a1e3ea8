// Shows the task that made a file and the tasks before it, as text or as JSON, for profile why.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

// The selection has one log. Throws a data error if no task of it made the file.
void write_why(const std::string& file, const Selection& selection, bool as_json, Output& out);

}  // namespace tu::profile
