// Turns the names in each record's `deps` into the items that it really followed.
//
// One name may have many items: retries, the lines of a make recipe, MPI ranks, other runs. A dependency
// leads from the last of them to end among those that had started by then, in the same run and under the
// same parent; failing that, as after --resume, from the last to end in any run.
#pragma once

#include "history/history.h"

namespace tu::profile {

struct Links {
  // Every item's prerequisites, and the item of its own name that it came after.
  Edges waits;
  // The dependencies to draw: one for each pair of tasks, however many items they have.
  Edges arrows;
};

Links link_items(const History& history);

}  // namespace tu::profile
