#include "schedule/ready_queue.h"

#include <algorithm>
#include <utility>

namespace tu {

// The amount of memory is no part of a shape: when the first in line lacks memory, it keeps all that is free.
Amounts ReadyQueue::shape_of(const ReadyTask& task) {
  Amounts shape = task.needs;
  shape.mem = std::min<int64_t>(shape.mem, 1);
  shape.gpu_mem = std::min<int64_t>(shape.gpu_mem, 1);
  return shape;
}

std::optional<ReadyTask> ReadyQueue::next() const {
  std::vector<ReadyTask> heads;
  heads.reserve(queues_.size());
  for (const auto& [shape, queue] : queues_) heads.push_back(queue.top());
  std::sort(heads.rbegin(), heads.rend());
  Amounts room = free_;
  for (const ReadyTask& head : heads) {
    if (head.needs.fits_in(room)) return head;
    Amounts kept = head.needs;
    // The running task that the first in line waits for will free a slot, so a single slot need not be kept idle.
    if (kept.slots == 1) kept.slots = 0;
    room.add(kept, -1);
  }
  return std::nullopt;
}

void ReadyQueue::remove_if(const std::function<bool(const ReadyTask&)>& goes) {
  for (auto& [shape, queue] : std::exchange(queues_, {})) {
    for (; !queue.empty(); queue.pop()) {
      if (!goes(queue.top())) push(queue.top());
    }
  }
}

int ReadyQueue::shortages() const {
  int lacking = 0;
  for (const auto& [shape, queue] : queues_) {
    const Amounts& needs = queue.top().needs;
    const bool lacks_gpus = needs.gpus > free_.gpus || needs.gpu_mem > free_.gpu_mem;
    const bool lacks_slots = needs.slots > free_.slots;
    if (needs.cpus > free_.cpus) {
      lacking |= kLacksCpus;
    } else if (lacks_slots) {
      lacking |= kLacksSlot;
    } else {
      lacking |= (needs.mem > free_.mem ? kLacksMem : 0) | (lacks_gpus ? kLacksGpus : 0);
    }
    // More slots would not help a task that has no GPU to go to.
    if (lacks_slots && lacks_gpus) lacking |= kLacksGpus;
  }
  return lacking;
}

int64_t ReadyQueue::gpus_idle_for_want_of_cpus() const {
  for (const auto& [shape, queue] : queues_) {
    const Amounts& needs = queue.top().needs;
    const bool has_the_rest = Amounts{.gpus = needs.gpus, .mem = needs.mem, .gpu_mem = needs.gpu_mem}.fits_in(free_);
    if (needs.gpus > 0 && has_the_rest && !needs.fits_in(free_)) return free_.gpus;
  }
  return 0;
}

void ReadyQueue::start(const ReadyTask& task) {
  const auto queue = queues_.find(shape_of(task));
  queue->second.pop();
  if (queue->second.empty()) queues_.erase(queue);
  free_.add(task.needs, -1);
}

}  // namespace tu
