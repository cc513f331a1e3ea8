// Finds the GPUs that a task may lease, and which cards they are.
#pragma once

#include "gpu/card.h"
#include "resources/binding.h"
#include "resources/lock_set.h"

namespace tu::run {

// This variable holds a task's share of each GPU in bytes, which is all that a nested run-task may lease.
constexpr const char* kGpuMemVariable = "RUN_TASK_GPU_MEM";

struct GpuPool {
  GpuNames selection;
  std::vector<Card> cards;  // There is one for each name. A card with no id is not known to the driver.

  size_t size() const { return cards.size(); }
  // Returns whether the request could have this GPU, if it were free.
  bool suits(size_t place, const Resources& wanted) const;
  bool can_meet(const Resources& wanted) const;
};

// Returns the GPUs that the options list, or else those inherited, or else all that can be found. Throws if they could
// never meet the request. The pool is empty if `waiter` gives up on the driver.
GpuPool gpu_pool(const Settings& settings, const Resources& wanted, Waiter* waiter = nullptr);

}  // namespace tu::run
