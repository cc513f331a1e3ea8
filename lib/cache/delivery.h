// Copies what a task wrote in a view to the real directory. A file gets its name there only when it is whole.
#pragma once

#include <string>

#include "text/text.h"

namespace tu {

class Delivery {
 public:
  // Symbolic links that lead into `view` are made to lead into `directory`.
  Delivery(std::string view, std::string directory) : view_(std::move(view)), directory_(std::move(directory)) {}

  // Copies a file, a link or a tree. `replaces` says that the task saw a file at `to`, and put this one in its place.
  // Any other file that is in the way stays, since the task might have appended to it or spared it. The task's own
  // then gets a name beside it, which a sentence in `problems` gives.
  void deliver(const std::string& from, const std::string& to, bool replaces, Strings& problems) const;

 private:
  void copy(const std::string& from, const std::string& to) const;

  std::string view_;
  std::string directory_;
};

}  // namespace tu
