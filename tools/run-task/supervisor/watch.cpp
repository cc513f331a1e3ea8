#include "supervisor/watch.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/environment.h"
#include "base/format.h"
#include "process/fatal_signal.h"
#include "process/launch.h"

namespace tu::run {

using namespace std::chrono_literals;

Watch::Watch(Post& post, const Resources& limits, Redirections& redirections, pid_t command, Clock::time_point start)
    : post_(post),
      limits_(limits),
      redirections_(redirections),
      command_(command),
      start_(start),
      meter_(post.tree, start) {}

void Watch::reap() {
  const auto io_before = post_.io.totals();
  for (;;) {
    int status = 0;
    rusage usage{};
    const pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &usage);
    has_children_ = pid >= 0;
    if (pid <= 0) break;
    meter_.add_reaped(usage);
    if (pid == command_ && !wait_status_) {
      wait_status_ = status;
      end_ = Clock::now();
    }
  }
  if (const auto io_after = post_.io.totals(); io_before && io_after) meter_.add_io(*io_before, *io_after);
}

// An exiting process gives up its memory, then closes its pipes, and only then can be reaped. The command may end
// in between, when neither /proc nor wait4 tells that process's peak.
void Watch::reap_exiting() {
  const auto is_exiting = [](const Process& process) { return process.virtual_bytes == 0 && process.state != 'Z'; };
  const Clock::time_point patience = Clock::now() + 1s;
  while (std::ranges::any_of(post_.tree.scan(), is_exiting) && Clock::now() < patience)
    post_.inbox.wait({}, Clock::now() + 1ms);
  reap();
}

// Sends `signal` (0 for none) to every process, and SIGKILL to those left after the grace period.
void Watch::end_tree(int signal) {
  if (kill_at_) return;
  kill_at_ = Clock::now() + post_.settings.kill_after;
  if (signal != 0) post_.tree.signal_all(signal);
}

void Watch::pass_on_interrupts() {
  for (const Interrupt& interrupt : post_.inbox.take_interrupts()) {
    if (cancels(interrupt.signal) && post_.settings.in_graph) {
      if (cancelled_) kill_at_ = Clock::now();  // asked twice
      end_tree(interrupt.deliver ? interrupt.signal : 0);
      cancelled_ = true;
    } else if (interrupt.deliver && !wait_status_) {
      kill(command_, interrupt.signal);
    }
  }
  if (post_.inbox.abandoned() && !cancelled_) {
    // A wrapper is as killable as the command: SIGKILL has no grace period.
    kill_at_ = Clock::now();
    cancelled_ = true;
  }
}

void Watch::check_limits() {
  if (command_is_over() || kill_at_) return;
  if (limits_.timeout && Clock::now() - start_ >= *limits_.timeout) broken_limit_ = Status::timeout;
  if (limits_.mem_limit && meter_.enforced_memory() > *limits_.mem_limit) broken_limit_ = Status::oom;
  if (broken_limit_ != Status::unknown) end_tree(SIGTERM);
}

void Watch::step() {
  Clock::time_point deadline = meter_.next_sample();
  if (kill_at_) {
    deadline = std::min(deadline, *kill_at_);
  } else if (limits_.timeout) {
    deadline = std::min(deadline, start_ + *limits_.timeout);
  }
  auto& relays = redirections_.relays();
  const unsigned ready = post_.inbox.wait(std::array{relays[0].fd(), relays[1].fd()}, deadline);
  for (size_t i = 0; i < relays.size(); ++i) {
    if ((ready >> i & 1) != 0) relays[i].pump([this] { tend_while_stuck(); });
  }
  tend();
}

// A reader that has stopped must not stop the limits, nor hold up a cancelled run for more than a second.
void Watch::tend_while_stuck() {
  post_.inbox.wait({}, Clock::now());
  tend();
  if (post_.inbox.should_give_up() && ++beats_since_cancellation_ > 20)
    throw Error(ErrorKind::system, "its output was not being read");
}

bool Watch::command_is_over() const {
  return wait_status_ && (kill_at_ || !has_children_ || !redirections_.relays()[0].awaits_end());
}

void Watch::tend() {
  if (post_.inbox.take_child_event()) reap();
  if (!has_children_) return;
  pass_on_interrupts();
  if (Clock::now() >= meter_.next_sample()) meter_.sample();
  check_limits();
  if (kill_at_ && Clock::now() >= *kill_at_) {
    post_.tree.signal_all(SIGKILL);
    kill_at_ = Clock::now() + 20ms;  // again, for any that was forked meanwhile
  }
}

// Decides whether a signal to run-task is what ended the command.
void Watch::settle_cancellation() {
  Inbox& inbox = post_.inbox;
  const int status = wait_status_.value_or(0);
  if (status != 0 && broken_limit_ == Status::unknown && !inbox.should_give_up()) {
    // Slurm signals a job's processes one by one, so the command may die before our turn comes.
    const bool terminated = WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
    const Clock::time_point patience = Clock::now() + 250ms;
    while (terminated && env("SLURM_JOB_ID") && !inbox.should_give_up() && Clock::now() < patience)
      inbox.wait({}, patience);
    inbox.sync();
  }
  // A command that run-task's death did not reach has done its work, and --resume must not repeat it.
  // One that carries on after Ctrl-C, as an interpreter does, was not cancelled either.
  const bool survivable = !post_.settings.in_graph && inbox.cancellation() == SIGINT;
  cancelled_ = status != 0 ? inbox.should_give_up() : inbox.cancellation() != 0 && !survivable;
}

void Watch::describe_outcome(Record& record) const {
  const int status = wait_status_.value_or(0);
  if (WIFSIGNALED(status)) {
    record.signal = WTERMSIG(status);
  } else {
    record.exit = WEXITSTATUS(status);
  }
  if (broken_limit_ == Status::timeout) {
    record.set_outcome(Status::timeout, "timeout", "timed out after " + human_duration(limits_.timeout.value_or(0s)));
  } else if (broken_limit_ == Status::oom) {
    record.set_outcome(Status::oom, "oom",
                       sformat("used {}, over the memory limit of {}", human_size(meter_.peak_memory()),
                               human_size(limits_.mem_limit.value_or(0))));
  } else if (cancelled_) {
    record.set_outcome(Status::cancelled, "cancelled", post_.inbox.reason());
  } else if (record.signal) {
    record.set_outcome(Status::signaled, "signal", "killed by " + signal_name(*record.signal));
  } else if (status != 0) {
    record.set_outcome(Status::failed, "exit", sformat("exited with status {}", WEXITSTATUS(status)));
  } else {
    record.status = Status::ok;
  }
  for (const Relay& relay : redirections_.relays()) {
    if (record.status == Status::ok && !relay.failure().empty())
      record.set_outcome(Status::failed, "output", relay.failure());
  }
  const std::string tail = record.status == Status::ok ? "" : redirections_.stderr_tail();
  if (!tail.empty()) record.error_message += "\n" + tail;
}

void Watch::run(bool ends_tree, Record& record) {
  while (!command_is_over()) step();
  settle_cancellation();
  if (has_children_) reap_exiting();
  if (has_children_) meter_.sample();
  if (has_children_ && (ends_tree || cancelled_ || kill_at_)) {
    const bool was_cancelled = cancelled_;
    post_.tree.signal_all(SIGTERM);
    end_tree(0);
    // A process that even SIGKILL cannot end, or that is not ours to signal, must not hold up the record.
    const Clock::time_point patience = Clock::now() + post_.settings.kill_after + 60s;
    while (has_children_ && Clock::now() < patience) step();
    cancelled_ = was_cancelled;
  }
  for (Relay& relay : redirections_.relays()) relay.drain([this] { tend_while_stuck(); });
  record.wall = micros(end_ - start_);
  meter_.fill(record, has_children_);
  describe_outcome(record);
}

}  // namespace tu::run
