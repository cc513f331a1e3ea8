// What changed between two runs, by kind.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

// Of the selection's two files, or of the last two runs in its one. Returns whether a kind's time or memory has grown
// by more than `fail_above`, a share.
bool write_diff(const Selection& selection, std::optional<double> fail_above, bool json, Output& out);

}  // namespace tu::profile
