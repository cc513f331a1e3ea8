// Finds the results of --result in a task's output as that passes by, in bounded memory.
// A match lies within one line, and a line ends in a newline or a carriage return.
#pragma once

#include <array>

#include "pattern/pattern.h"
#include "record/record.h"

namespace tu::run {

class ResultFinder {
 public:
  explicit ResultFinder(const StringMap& patterns);

  // `stream` is 0 for stdout and 1 for stderr. The bytes may be cut anywhere.
  void take(size_t stream, std::string_view bytes);
  // While the task runs, a line that has no end yet may be cut inside a number. So it counts only if it follows a
  // carriage return, as a progress bar does, which is written whole.
  Map<Finding> results_so_far() { return results(false); }
  Map<Finding> final_results() { return results(true); }
  // There is a warning for each pattern that had to be given up.
  const Strings& warnings() const { return warnings_; }

  // A longer line is searched in pieces, which overlap by the longest match that is sure to be found.
  static constexpr size_t kLongestLine = kMiB;
  static constexpr size_t kLongestMatch = 64 * kKiB;

 private:
  struct Found {
    std::string text;
    uint64_t time = 0;  // Counts the calls to take() up to the match, and is 0 if there is no match.
  };
  struct Search {
    std::string key;
    Pattern pattern;
    Found last;
    std::array<size_t, 2> from{};  // The search of each stream's unfinished line goes on from here.
    bool is_given_up = false;
  };
  struct UnfinishedLine {
    std::string text;
    uint64_t time = 0;
    bool follows_a_carriage_return = false;
  };

  void each_search(const auto& work);
  void shorten_line(size_t stream);
  Map<Finding> results(bool has_ended);

  std::vector<Search> searches_;
  std::array<UnfinishedLine, 2> lines_;
  uint64_t time_ = 0;
  Strings warnings_;
};

// Returns what a group's text stands for: a number, "NaN", "Infinity" or "-Infinity", or else that text.
Finding finding_in(std::string_view text);

}  // namespace tu::run
