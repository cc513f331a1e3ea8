// Passes a task's output on in whole lines, so that those of concurrent tasks never mix, or holds all of it.
// What is held beyond one block waits in a temporary file, which keeps memory bounded.
#pragma once

#include <functional>

#include "model/attempt.h"

namespace tu::run {

class Relay {
 public:
  // This relay passes nothing on.
  Relay() = default;

  struct Options {
    Passing passing = Passing::in_lines;
    bool erase_progress = false;
    bool ends_last_line = true;                       // The relay adds a newline if the task has not.
    std::string tag;                                  // This goes before each line.
    bool takes_turns = true;                          // Other tasks write to the destination too.
    std::function<void(std::string_view)> on_output;  // This sees the task's own bytes.
  };
  // This is called for as long as the destination blocks, and throws to give up.
  using WhileStuck = std::function<void()>;

  Relay(int destination, Options options)
      : pipe_(make_pipe()), destination_(destination), options_(std::move(options)) {}

  // The task writes to this end. Close it after the launch.
  Fd& task_end() { return pipe_.write; }
  // The descriptor is negative once the output has ended.
  int fd() const { return pipe_.read.get(); }
  int destination() const { return destination_; }
  bool awaits_end() const { return options_.passing == Passing::whole_to_its_end && fd() >= 0; }

  // Takes what one read gives.
  void pump(const WhileStuck& while_stuck = {});
  // Takes what is there now, and passes on an unfinished line.
  void drain(const WhileStuck& while_stuck = {});
  // Call this after drain(). What the task's daemons write later is passed on in lines.
  HeldOutput take_held();

  const std::string& tail() const { return tail_; }
  // A reader that has gone is not a failure of the task.
  bool reader_gone() const { return reader_gone_; }
  // Says why output was lost for any other reason, and is empty if none was.
  const std::string& failure() const { return failure_; }

  static constexpr size_t kTailBytes = 2048;

 private:
  size_t read_once(const WhileStuck& while_stuck);
  std::string tagged(std::string_view bytes);
  size_t ready_part(std::string_view bytes);
  void move_to_the_file();
  void note_failure(const Error& error);
  void pass_on(std::string_view more, const WhileStuck& while_stuck);

  Pipe pipe_;
  int destination_ = -1;
  Options options_;
  char last_byte_ = '\n';
  bool is_binary_ = false;
  bool is_in_a_progress_bar_ = false;  // The current line has had a carriage return.
  bool reader_gone_ = false;
  std::string held_;
  Fd overflow_;  // This file holds what comes before `held_`.
  std::string tail_;
  std::string failure_;
};

}  // namespace tu::run
