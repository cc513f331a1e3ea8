// Shows what changed for each kind between two runs, for profile diff.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

// Compares the selection's two files, or two runs of its one file. Returns whether a kind's time or memory has grown by
// more than the share `fail_above`.
bool write_diff(const Selection& selection, std::optional<double> fail_above, bool json, Output& out);

}  // namespace tu::profile
