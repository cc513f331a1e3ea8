// Makes buffers of files: one of each, or one of each line or chunk.
#pragma once

#include "cli/progress.h"
#include "io/source.h"
#include "stream_writer.h"

namespace tu::pack {

struct PackOptions {
  std::vector<std::string> files;
  std::string files_from;
  bool list_is_null_ended = false;
  std::optional<char> terminator;
  std::optional<int64_t> chunk;
  int record_lines = 0;  // a chunk is whole records of this many lines
  std::string tag;       // with its newline
  std::optional<int64_t> warn_size;
  std::optional<Compression> compression;
};

class Packer {
 public:
  explicit Packer(const PackOptions& options);

  // On an error, the buffers that were finished are still written, and the stream ends unterminated.
  void run();

 private:
  void pack_listed();
  void pack(const std::string& path);
  void pack_known_size(FileSource& file, uint64_t size);
  void pack_unknown_size(BufferedSource& source);
  void pack_records(BufferedSource& source);
  void hold_one_record(BufferedSource& source);
  void begin_buffer(uint64_t size);
  void hold(std::string_view bytes);
  void emit_held();
  void report_progress();

  const PackOptions& options_;
  StreamWriter out_;
  cli::Progress progress_;
  uint64_t buffers_ = 0;
  uint64_t buffer_end_ = 0;  // in the output
  std::string name_;
  bool output_is_input_ = false;

  // A payload whose length is not known yet: its start in a temporary file once it is large, the rest in memory.
  std::string held_;
  Fd spool_;
  uint64_t spooled_ = 0;
};

}  // namespace tu::pack
