// Adds up the memory of several processes, counting the pages that they share once.
//
// Only a walk of their page tables tells what is shared, and it takes milliseconds a gigabyte. Between walks, each
// page fault may have turned a shared page into a copy, which changes no resident size. So the faults bound what is
// not known, and a walk is made whenever that could hide a new peak.
#pragma once

#include "host/process_tree.h"

namespace tu::run {

// The number after `label` in a file of "Label: 123 kB" or "label 123" lines.
std::optional<int64_t> figure_after(std::string_view label, std::string_view text);
class TreeMemory {
 public:
  struct Reading {
    int64_t total = 0;   // never more than the truth
    int64_t shared = 0;  // the most of it that can be shared memory, as /dev/shm holds
    int64_t high_water = 0;
    int64_t file_pages = 0;  // these two of any one process
  };

  // `peak` is the most that has been known so far, and `age` the task's.
  Reading read(const std::vector<Process>& processes, int64_t peak, Micros age);
  // The most that the tree is thought to have held when no walk could be made.
  int64_t highest_guess() const { return std::max(kept_guess_, open_guess_); }
  Micros time_in_walks() const { return time_in_walks_; }

 private:
  struct Member {
    Process process;
    int64_t held = 0;  // anonymous and shared memory, resident or swapped out
    int64_t shared = 0;
    int64_t swapped = 0;
    int64_t page_tables = 0;
    int64_t file_pages = 0;
    int64_t high_water = 0;
  };
  struct Walked {
    Member then;
    int64_t others = 0;  // how much of what it held was others' share
  };
  struct Sum {
    int64_t plain = 0;
    int64_t known = 0;
    int64_t doubt = 0;     // it may be this much more
    int64_t unwalked = 0;  // and this much, in processes that no walk has seen
  };

  static Member read_member(const Process& process);
  // Nothing if the kernel's answer is incomplete.
  static std::optional<int64_t> share_of_others(const Member& member);
  Sum add_up(const std::vector<Member>& members) const;
  bool walk(std::vector<Member>& members);

  std::unordered_map<pid_t, Walked> walked_;
  Micros time_in_walks_{};
  int64_t activity_at_walk_ = 0;
  double doubt_that_counts_ = 1;  // learnt from the last walk
  int64_t open_guess_ = 0;        // a walk may yet replace it
  int64_t sum_at_guess_ = 0;
  int64_t kept_guess_ = 0;
};

}  // namespace tu::run
