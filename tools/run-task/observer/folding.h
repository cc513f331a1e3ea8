// Bounds a set of paths, by letting directories stand for all that lies in them.
#pragma once

#include "text/text.h"

namespace tu::run {

// A fold is a path, or a directory that stands for the paths [first, end) of the sorted list.
struct Fold {
  std::string_view path;
  size_t first = 0;
  size_t end = 0;
  bool is_a_directory = false;
};

// Sorts absolute paths so that each is directly followed by all that lie under it.
bool comes_before(std::string_view a, std::string_view b);

// Covers distinct paths, which are sorted in that way, with at most `limit` folds. The entries of a directory share its
// allowance equally, and pass on what they do not need. So a few files of the user's stay exact beside a large data
// set.
std::vector<Fold> fold_paths(std::span<const std::string_view> paths, size_t limit);

}  // namespace tu::run
