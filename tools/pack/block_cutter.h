// Cuts one input into blocks of whole records, in bounded memory however long a record or a block is.
#pragma once

#include "held_bytes.h"
#include "io/source.h"

namespace tu::pack {

struct BlockRules {
  uint64_t size = 0;         // of a block's records, without the header
  int header_lines = 0;      // the input's first lines, which every block starts with
  int record_lines = 1;      // a record is this many lines,
  std::string record_start;  // or else it ends before the next line that starts with this text
};

class BlockCutter {
 public:
  struct Sink {
    std::function<void(uint64_t size)> begin_block;
    std::function<void(std::string_view bytes)> put;
    std::function<void()> on_progress;
  };

  BlockCutter(const BlockRules& rules, BufferedSource& source, Sink sink)
      : rules_(rules), source_(source), sink_(std::move(sink)) {}

  // Each block is as many records as fit, or one record that is larger.
  void run();

 private:
  void read_header();
  void fill_block(uint64_t room);
  void finish_long_record();
  std::string_view look_ahead(size_t size);
  // These return the end of a record among the first `limit` bytes, or 0 if none ends there.
  size_t first_end(std::string_view bytes, size_t limit) const;
  size_t last_end(std::string_view bytes, size_t limit) const;
  void hold_unfinished(std::string_view bytes);
  void finish_record();
  void emit(std::string_view rest);

  const BlockRules& rules_;
  BufferedSource& source_;
  Sink sink_;
  HeldBytes header_;
  HeldBytes records_;     // whole records of the next block
  HeldBytes unfinished_;  // the start of the record that follows them
  int64_t unfinished_lines_ = 0;
  bool has_emitted_ = false;
};

}  // namespace tu::pack
