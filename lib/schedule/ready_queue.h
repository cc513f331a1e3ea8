// Chooses which ready task starts next, within a capacity. Pure logic: it knows no process and no clock.
//
// Tasks go by their heaviest remaining path. One that does not fit yet keeps what it needs from those behind it,
// so that a large task cannot be starved, while tasks that need other things go ahead.
#pragma once

#include <functional>
#include <map>
#include <queue>
#include <tuple>

#include "schedule/shortage.h"

namespace tu {

struct Amounts {
  int64_t slots = 0;
  int64_t cpus = 0;
  int64_t gpus = 0;
  int64_t mem = 0;
  int64_t gpu_mem = 0;

  auto operator<=>(const Amounts&) const = default;
  bool fits_in(const Amounts& room) const {
    const auto fits = [](int64_t wanted, int64_t free) { return wanted == 0 || wanted <= free; };
    return fits(slots, room.slots) && fits(cpus, room.cpus) && fits(gpus, room.gpus) && fits(mem, room.mem) &&
           fits(gpu_mem, room.gpu_mem);
  }
  // The shortages that could hold back a task with these needs.
  int kinds() const {
    return kLacksSlot | (cpus > 0 ? kLacksCpus : 0) | (mem > 0 ? kLacksMem : 0) |
           (gpus > 0 || gpu_mem > 0 ? kLacksGpus : 0);
  }
  void add(const Amounts& other, int sign = 1) {
    slots += sign * other.slots;
    cpus += sign * other.cpus;
    gpus += sign * other.gpus;
    mem += sign * other.mem;
    gpu_mem += sign * other.gpu_mem;
  }
};

struct ReadyTask {
  size_t id = 0;
  Amounts needs;
  Micros path{};  // the expected time of the heaviest chain that starts with it
  Clock::time_point since;

  // The heavier path first, then the larger task, then the lower id.
  bool operator<(const ReadyTask& other) const {
    return std::tie(path, needs, other.id) < std::tie(other.path, other.needs, id);
  }
};

class ReadyQueue {
 public:
  // Every task must fit in `capacity`.
  explicit ReadyQueue(const Amounts& capacity) : free_(capacity) {}

  void push(const ReadyTask& task) { queues_[shape_of(task)].push(task); }
  void clear() { queues_.clear(); }
  bool empty() const { return queues_.empty(); }
  // The task that would start now, if any can. start() removes it, and finish() frees what it took.
  std::optional<ReadyTask> next() const;
  void start(const ReadyTask& task);
  void finish(const ReadyTask& task) { free_.add(task.needs); }
  void add_capacity(const Amounts& more) { free_.add(more); }
  void remove_if(const std::function<bool(const ReadyTask&)>& goes);
  // What the first in each line lack, when none can start. With no slot free, memory does not count.
  int shortages() const;
  // The GPUs that are free, if a task waits that could have some of them but for slots or CPUs.
  int64_t gpus_idle_for_want_of_cpus() const;

 private:
  static Amounts shape_of(const ReadyTask& task);

  Amounts free_;
  // One queue for each shape of need, so that a choice looks at a few heads, however many tasks are ready.
  std::map<Amounts, std::priority_queue<ReadyTask>> queues_;
};

}  // namespace tu
