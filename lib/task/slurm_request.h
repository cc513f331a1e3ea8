// Amounts as sbatch and srun take them. To Slurm 0 means everything, so neither is ever 0.
#pragma once

#include <algorithm>

#include "text/text.h"
#include "text/units.h"

namespace tu {

// Slurm counts its step daemon's memory, up to about this, against the job.
constexpr int64_t kStepDaemonHeadroom = 200 * kMiB;

inline std::string slurm_memory(int64_t bytes) { return sformat("{}M", std::max<int64_t>(divide_up(bytes, kMiB), 1)); }

inline int64_t whole_seconds(Micros time) { return std::max<int64_t>(divide_up(time.count(), 1'000'000), 1); }

inline std::string slurm_time(Micros time) {
  const int64_t total = whole_seconds(time);
  return sformat("{}-{:02}:{:02}:{:02}", total / 86400, total / 3600 % 24, total / 60 % 60, total % 60);
}

}  // namespace tu
