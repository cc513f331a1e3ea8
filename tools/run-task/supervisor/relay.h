// Passes a task's output on in whole lines, so that those of concurrent tasks never mix.
// The start of a very long line, and all of a list's binary output, waits in a temporary file, which keeps memory
// bounded.
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <functional>

#include "cli/progress.h"
#include "error/error.h"
#include "sys/fd.h"
#include "sys/heartbeat.h"

namespace tu::run {

class Relay {
 public:
  // Relays nothing.
  Relay() = default;

  struct Manner {
    bool erase_progress = false;
    bool as_it_comes = false;  // and then the task lasts until its output ends
    bool ends_last_line = true;
    std::string tag;  // goes before each line
  };

  Relay(int destination, Manner manner) : pipe_(make_pipe()), destination_(destination), manner_(std::move(manner)) {}

  // For the task. Close it after the launch.
  Fd& task_end() { return pipe_.write; }
  // Negative once the output has ended.
  int fd() const { return pipe_.read.get(); }
  bool awaits_end() const { return manner_.as_it_comes && fd() >= 0; }

  // Takes what one read gives.
  // `while_stuck` is called for as long as the destination blocks, and throws to give up.
  void pump(const std::function<void()>& while_stuck = {}) {
    try {
      read_once(while_stuck);
    } catch (const Error& error) {
      // The task meets a closed pipe at its next write, much as it would have met this error.
      note_failure(error);
      pipe_.read.reset();
    }
  }

  // Takes what is there now, and ends an unfinished line.
  void drain(const std::function<void()>& while_stuck = {}) {
    try {
      int waiting = 0;
      if (fd() >= 0) ioctl(fd(), FIONREAD, &waiting);
      while (waiting > 0 && fd() >= 0) waiting -= static_cast<int>(read_once(while_stuck));
      if (failure_.empty() && !reader_gone_ && (overflow_ || !unfinished_.empty()))
        pass_on(manner_.ends_last_line ? "\n" : "", while_stuck);
    } catch (const Error& error) {
      note_failure(error);
    }
  }

  const std::string& tail() const { return tail_; }
  // That is no failure of the task's.
  bool reader_gone() const { return reader_gone_; }
  // Why else output was lost; empty if none was.
  const std::string& failure() const { return failure_; }

  static constexpr size_t kTailBytes = 2048;

 private:
  size_t read_once(const std::function<void()>& while_stuck) {
    std::array<char, 65536> block;
    const size_t size = read_some(fd(), block.data(), block.size(), "a task's output");
    std::string_view bytes(block.data(), size);
    tail_.append(bytes.substr(size - std::min(size, kTailBytes)));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
    const std::string with_tags = manner_.tag.empty() ? "" : tagged(bytes);
    if (!manner_.tag.empty()) bytes = with_tags;
    is_binary_ = is_binary_ || (!manner_.ends_last_line && bytes.find('\0') != std::string_view::npos);
    const size_t whole = manner_.as_it_comes ? size : is_binary_ ? 0 : bytes.rfind('\n') + 1;
    if (whole > 0) pass_on(bytes.substr(0, whole), while_stuck);
    unfinished_.append(bytes.substr(whole));
    if (unfinished_.size() > block.size()) {
      if (!overflow_) overflow_ = temporary_file();
      write_all(overflow_.get(), std::exchange(unfinished_, ""), "a long line to a temporary file");
    }
    if (size == 0) pipe_.read.reset();
    return size;
  }

  std::string tagged(std::string_view bytes) const {
    std::string text;
    for (bool starts_line = !overflow_ && unfinished_.empty(); !bytes.empty(); starts_line = true) {
      const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
      text.append(starts_line ? manner_.tag : "").append(line);
      bytes.remove_prefix(line.size());
    }
    return text;
  }

  void note_failure(const Error& error) {
    reader_gone_ = error.code() == EPIPE;
    if (!reader_gone_) failure_ = error.what();
  }

  void pass_on(std::string_view line_ends, const std::function<void()>& while_stuck) {
    const Heartbeat heartbeat(while_stuck);
    const WriteTurn turn(destination_);
    if (manner_.erase_progress && isatty(destination_) != 0)
      write_all(destination_, cli::kEraseLine, "a task's output");
    if (const Fd start = std::move(overflow_)) copy_file_to(start.get(), destination_, "a task's output");
    write_all(destination_, std::exchange(unfinished_, "").append(line_ends), "a task's output");
  }

  Pipe pipe_;
  int destination_ = -1;
  Manner manner_;
  bool is_binary_ = false;
  bool reader_gone_ = false;
  std::string unfinished_;
  Fd overflow_;
  std::string tail_;
  std::string failure_;
};

}  // namespace tu::run
