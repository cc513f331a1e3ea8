#include "record/last_attempt.h"

#include <algorithm>

#include "sys/ids.h"

namespace tu {

void LastAttempt::note(const Record& record) {
  const Micros its_start = record.start.value_or(record.noted.value_or(std::max(end, Micros(0))));
  const LastAttempt other{its_start,
                          its_start + record.wall.value_or(Micros(0)),
                          hash_bytes(record.run),
                          hash_bytes(record.host),
                          hash_bytes(record.spec),
                          record.attempt.value_or(1),
                          record.retries.value_or(0),
                          record.requested.ranks.value_or(1) - 1,
                          record.status};
  const bool is_of_these_ranks = record.requested.ranks > 1 && other.run == run && other.spec == spec;
  // A Slurm job of an earlier release logged all the attempts of one rank before those of the next.
  if (is_of_these_ranks && ranks_missing > 0 && other.attempt < attempt) return;
  const bool another_rank = is_of_these_ranks && other.attempt == attempt && (ranks_missing > 0 || other.start < end);
  if (another_rank) {
    start = std::min(start, other.start);
    end = std::max(end, other.end);
    --ranks_missing;
    if (status == Status::ok) status = other.status;
  } else {
    *this = other;
  }
}

}  // namespace tu
