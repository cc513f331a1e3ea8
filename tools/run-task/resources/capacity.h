// Counts the slots, CPUs, GPUs and memory that a run has, and how much of them each task takes.
#pragma once

#include <algorithm>

#include "model/attempt.h"
#include "process/launch.h"
#include "resources/lease.h"
#include "schedule/ready_queue.h"
#include "sys/environment.h"

namespace tu::run {

class Capacity {
 public:
  struct Limits {
    std::optional<int> slots;
    std::optional<int64_t> mem;
    bool has_jobserver = false;
    size_t more_descriptors = 0;            // Each slot takes this many beyond its supervisor's.
    std::optional<int64_t> allocated_cpus;  // This is set where Slurm places the tasks.
  };

  Capacity(const Settings& settings, const Limits& limits)
      : settings_(settings), slots_are_cpus_(!limits.slots && !limits.has_jobserver), on_slurm_(limits.allocated_cpus) {
    total_.cpus = limits.allocated_cpus.value_or(std::ssize(cpu_pool(settings)));
    total_.mem = limits.mem.value_or(usable_memory());
    constexpr int64_t kOwnDescriptors = 12;
    const auto spare = static_cast<int64_t>(std::min<size_t>(raise_descriptor_limit(), INT32_MAX)) - kOwnDescriptors;
    const int64_t affordable =
        std::clamp<int64_t>(spare / static_cast<int64_t>(4 + limits.more_descriptors), 1, 100'000);
    total_.slots = std::min(slots_are_cpus_ ? total_.cpus : limits.slots.value_or(INT32_MAX), affordable);
  }

  // Throws a data error if the task can never fit.
  Amounts needs_of(const Task& task) {
    const Resources& wanted = task.resources;
    // Slurm holds a step back until its GPUs and memory are free on some node.
    if (on_slurm_) {
      const int64_t cpus = int64_t{wanted.cpus.value_or(1)} * wanted.ranks.value_or(1);
      if (cpus > total_.cpus)
        throw data_error(
            sformat("the task asks for {} CPUs, but the allocation has only {}; ask for fewer, or allocate more", cpus,
                    total_.cpus));
      return {1, cpus};
    }
    Amounts needs{1, wanted.cpus.value_or(0), 0, wanted.mem.value_or(0)};
    if (needs.cpus > total_.cpus) check_fits(wanted, settings_);
    if (wanted.gpu_count() > 0) add_gpu_needs(wanted, needs);
    if (needs.mem > total_.mem) {
      throw data_error(
          sformat("the task asks for {} of memory, but the run has only {}; ask for less, or raise --mem-total",
                  human_size(needs.mem), human_size(total_.mem)));
    }
    if (wanted.nodes > 1 || wanted.ranks > 1) throw data_error("several nodes or ranks need --slurm");
    if (slots_are_cpus_) needs.slots = std::clamp<int64_t>(needs.cpus, 1, total_.slots);
    return needs;
  }

  // GPUs are counted only once a task has asked for one.
  const Amounts& total() const { return total_; }
  bool slots_are_cpus() const { return slots_are_cpus_; }

 private:
  // Here all the cards' memory is one sum. The lease finds which card has room, and may make a task wait.
  void add_gpu_needs(const Resources& wanted, Amounts& needs) {
    if (total_.gpus == 0) {
      check_fits(wanted, settings_);
      gpus_ = gpu_pool(settings_, wanted);
      total_.gpus = std::ssize(gpus_.cards);
      for (const Card& card : gpus_.cards) total_.gpu_mem += card.memory;
    }
    // This throws, unless the driver was merely slow.
    if (!gpus_.can_meet(wanted)) gpus_ = gpu_pool(settings_, wanted);
    const int64_t each = wanted.gpu_mem.value_or(std::ranges::min(gpus_.cards, {}, &Card::memory).memory);
    needs.gpus = wanted.gpu_mem ? 0 : wanted.gpu_count();
    needs.gpu_mem = std::min(each * wanted.gpu_count(), total_.gpu_mem);
  }

  const Settings& settings_;
  bool slots_are_cpus_;
  bool on_slurm_;
  Amounts total_;
  GpuPool gpus_;
};

}  // namespace tu::run
