// Takes buffers apart: to stdout, into files, or into a listing.
#pragma once

#include "cli/progress.h"
#include "frame/frame_reader.h"
#include "io/output.h"
#include "numbered_files.h"
#include "task/task.h"

namespace tu::pack {

struct UnpackOptions {
  Strings files;
  std::optional<char> terminator;
  std::string into;
  std::string suffix;
  bool force = false;
  bool list = false;
  bool count = false;
  std::vector<Range> select;
  std::optional<int64_t> expect;
  bool untag = false;
  StringMap decoders;  // by tag
  std::optional<int64_t> max_size;
};

// In a Range: to the end, however many there are.
constexpr int64_t kOpenEnd = INT64_MAX;

class Unpacker {
 public:
  explicit Unpacker(const UnpackOptions& options);

  // On an error, the buffers before it are still delivered.
  void run();

 private:
  void unpack(FrameReader& reader);
  bool take_short_lines(FrameReader& reader);
  void list(FrameReader& reader, uint64_t size);
  void deliver(FrameReader& reader, Output& out, int fd);
  void put(std::string_view bytes, Output& out, const FrameReader& reader) const;
  void decode(FrameReader& reader, const std::string& command, Output& out);
  void check_count() const;
  void report_progress(const FrameReader& reader);

  const UnpackOptions& options_;
  Output out_;
  std::optional<NumberedFiles> files_;
  cli::Progress progress_;
  std::string lines_;
  uint64_t buffers_ = 0;
  uint64_t selected_ = 0;
};

}  // namespace tu::pack
