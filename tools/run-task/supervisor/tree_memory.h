// Adds up the memory of several processes, counting the pages that they share once.
//
// Only a walk of the page tables tells what is shared, and a walk takes milliseconds for each gigabyte. Between walks,
// each page fault may have turned a shared page into a copy, which changes no resident size. So the faults bound what
// is not known, and a walk is made whenever the unknown part could hide a new peak.
#pragma once

#include "host/process_tree.h"

namespace tu::run {

// Returns the number after `label` in a file of "Label: 123 kB" or "label 123" lines.
std::optional<int64_t> figure_after(std::string_view label, std::string_view text);
class TreeMemory {
 public:
  struct Reading {
    int64_t total = 0;   // This is never more than the truth.
    int64_t shared = 0;  // At most this much of it is shared memory, such as /dev/shm holds.
    int64_t high_water = 0;
    int64_t file_pages = 0;  // This and `high_water` are the greatest of any one process.
  };

  // `peak` is the highest total so far, and `age` is the task's age.
  Reading read(const std::vector<Process>& processes, int64_t peak, Micros age);
  // Returns the most that the tree is thought to have held when no walk could be made.
  int64_t highest_guess() const { return std::max(kept_guess_, open_guess_); }
  Micros time_in_walks() const { return time_in_walks_; }

 private:
  struct Member {
    Process process;
    int64_t held = 0;  // Counts anonymous and shared memory, resident or swapped out.
    int64_t shared = 0;
    int64_t swapped = 0;
    int64_t page_tables = 0;
    int64_t file_pages = 0;
    int64_t high_water = 0;
  };
  struct Walked {
    Member then;
    int64_t others = 0;  // This much of what it held was other processes' share.
  };
  struct Sum {
    int64_t plain = 0;
    int64_t known = 0;
    int64_t uncertain = 0;  // The truth may be this much more than `known`.
    int64_t unwalked = 0;   // Processes that no walk has seen may add this much again.
  };

  static Member read_member(const Process& process);
  // Returns nothing if the kernel's answer is incomplete.
  static std::optional<int64_t> share_of_others(const Member& member);
  Sum add_up(const std::vector<Member>& members) const;
  bool walk(std::vector<Member>& members);

  std::unordered_map<pid_t, Walked> walked_;
  Micros time_in_walks_{};
  int64_t activity_at_walk_ = 0;
  double real_part_of_uncertain_ = 1;  // The last walk measured this fraction.
  int64_t open_guess_ = 0;             // A walk may yet replace this guess.
  int64_t sum_at_guess_ = 0;
  int64_t kept_guess_ = 0;
};

}  // namespace tu::run
