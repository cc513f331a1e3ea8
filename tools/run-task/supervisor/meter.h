// Measures a process tree without root or cgroups.
//
// Memory is the greatest of three figures. The kernel's high-water mark misses no spike, but covers one process.
// Samples add up the whole tree, but miss what happens between them. A sample that could not tell which pages are
// shared gives a guess. Pages of mapped files belong to the page cache, and are taken out of all three.
#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "record/record.h"
#include "supervisor/cgroup_account.h"
#include "supervisor/tree_memory.h"
#include "sys/fd.h"

namespace tu::run {

// Counts the bytes that this process's reaped children have read and written.
class IoCounter {
 public:
  struct Totals {
    int64_t read = 0;
    int64_t written = 0;
  };
  // Reaping adds a child's counts to its parent's, so the growth across a wait4() is the child's.
  std::optional<Totals> totals();

 private:
  Fd file_ = try_open("/proc/self/io", O_RDONLY);
  int64_t own_reads_ = 0;
};

// A series stays short however long the task runs. When it is full, neighbouring samples merge and keep the higher
// memory.
class SampleSeries {
 public:
  static constexpr size_t kMost = 64;

  void add(const Sample& sample) {
    if (samples_.size() == kMost && in_last_ == stride_) {
      for (size_t i = 0; i < kMost / 2; ++i) samples_[i] = merged(samples_[2 * i], samples_[2 * i + 1]);
      samples_.resize(kMost / 2);
      in_last_ = stride_ *= 2;
    }
    if (in_last_ == stride_) {
      samples_.push_back(sample);
      in_last_ = 1;
    } else {
      samples_.back() = merged(samples_.back(), sample);
      ++in_last_;
    }
  }

  const std::vector<Sample>& samples() const { return samples_; }

 private:
  static Sample merged(const Sample& earlier, const Sample& later) {
    return {later.at, std::max(earlier.mem_bytes, later.mem_bytes), later.cpu};
  }

  std::vector<Sample> samples_;
  size_t stride_ = 1;
  size_t in_last_ = 1;
};

class Meter {
 public:
  Meter(ProcessTree& tree, CgroupAccount& cgroup, Clock::time_point start)
      : tree_(tree), cgroup_(cgroup), start_(start), next_(start + kShortestInterval) {}

  Clock::time_point next_sample() const { return next_; }
  // Returns the processes that it saw. With no children there are none, and /proc need not be searched.
  std::vector<Process> sample(bool has_children);
  void add_reaped(const rusage& usage);
  void add_io(const IoCounter::Totals& before, const IoCounter::Totals& after);
  int64_t peak_memory() const { return std::max(sampled_peak_, kernel_peak()); }
  // This leaves out the kernel's mark wherever mapped files may have inflated it, so that no task is killed on a guess.
  int64_t enforced_memory() const { return most_file_pages_ > kCodeAllowance ? sampled_peak_ : peak_memory(); }
  // Returns the kernel's mark if no sample came near it, and otherwise 0.
  int64_t unseen_peak() const { return high_water_ > sampled_high_water_ + sampled_high_water_ / 8 ? high_water_ : 0; }
  std::optional<int64_t> current_memory() const { return current_ > 0 ? std::optional(current_) : std::nullopt; }
  bool has_sampled() const { return has_sampled_; }
  // Processes that are still alive count as they were at the last sample().
  void fill(Record& record, bool with_living) const;

 private:
  static constexpr std::chrono::milliseconds kShortestInterval{10};
  static constexpr int64_t kCodeAllowance = 8 * kMiB;

  int64_t kernel_peak() const;

  ProcessTree& tree_;
  CgroupAccount& cgroup_;
  TreeMemory memory_;
  Clock::time_point start_;
  Clock::time_point next_;
  SampleSeries series_;

  int64_t current_ = 0;
  int64_t sampled_peak_ = 0;
  int64_t high_water_ = 0;
  int64_t sampled_high_water_ = 0;
  int64_t most_file_pages_ = 0;
  Micros user_{};
  Micros sys_{};
  Micros living_user_{};
  Micros living_sys_{};
  Micros cpu_so_far_{};
  std::optional<IoCounter::Totals> io_;
  bool has_sampled_ = false;
};

}  // namespace tu::run
