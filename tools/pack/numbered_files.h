// unpack --into: a file for each buffer, which gets its name only when it is whole.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "sys/fd.h"

namespace tu::pack {

class NumberedFiles {
 public:
  NumberedFiles(std::string directory, std::string suffix, bool overwrite);
  NumberedFiles(const NumberedFiles&) = delete;
  NumberedFiles& operator=(const NumberedFiles&) = delete;
  ~NumberedFiles();

  // Returns the descriptor to write buffer `index` to.
  int begin(uint64_t index);
  const std::string& path() const { return path_; }
  // `end` is where the buffer ended in its stream.
  void commit(uint64_t end);

  // Removes the files of this stream that reach beyond `offset`, and returns how many those were.
  size_t withdraw_beyond(uint64_t offset);
  void next_stream() { committed_.clear(); }

  // Call after the last of `count` buffers. A file with a higher number would pass for one of them, so it is removed
  // or refused. That waits until now because the stream may be made from those very files.
  void finish(uint64_t count) const;

 private:
  std::string path_of(uint64_t index) const;
  std::vector<uint64_t> numbers_from(uint64_t first) const;

  std::string directory_;
  std::string suffix_;
  bool overwrite_;
  std::string draft_;
  std::string path_;
  Fd file_;
  uint64_t index_ = 0;
  std::deque<std::pair<uint64_t, uint64_t>> committed_;  // index and end
};

}  // namespace tu::pack
