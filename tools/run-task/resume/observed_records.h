// Puts what was observed of an attempt into its record.
#pragma once

#include "record/record.h"

namespace tu::run {

// If the record is a success, this also warns of whatever will make the next --resume run the task again.
void note_observation(Observation observed, Strings writes, Record& record);

// Puts what all the ranks have used into the first rank's record, which is the only one that --resume reads.
void gather_observations(std::span<Record> ranks);

}  // namespace tu::run
