// Finds the items that the names in each record's `deps` stand for.
//
// One name may have many items: retries, the lines of a make recipe, MPI ranks and other runs. Of those that started
// before the dependant, in the same run and under the same parent, the prerequisite is the last to end. If there is
// none, as after --resume, it is the last to end in any run.
#pragma once

#include "history/history.h"

namespace tu::profile {

struct Links {
  // An item waits for its prerequisites, and for the earlier attempt or recipe line of its own name.
  Edges waits;
  // A trace draws one arrow for each pair of tasks, however many items they have.
  Edges arrows;
};

Links link_items(const History& history);

}  // namespace tu::profile
