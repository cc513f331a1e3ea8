// Makes buffers of files: one of each, or one of each line, chunk or block.
#pragma once

#include "block_cutter.h"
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
  std::optional<BlockRules> blocks;
  std::string tag;  // with its newline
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
  void pack_blocks(BufferedSource& source, const BlockRules& rules);
  void begin_buffer(uint64_t size);
  void put(std::string_view bytes);
  void emit_held();
  void report_progress();

  const PackOptions& options_;
  StreamWriter out_;
  cli::Progress progress_;
  uint64_t buffers_ = 0;
  uint64_t buffer_end_ = 0;  // in the output
  std::string name_;
  bool output_is_input_ = false;
  HeldBytes held_;  // a payload whose length is not known yet
};

}  // namespace tu::pack
