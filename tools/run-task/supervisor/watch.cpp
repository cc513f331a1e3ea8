#include "supervisor/watch.h"

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "host/step_signal.h"
#include "process/fatal_signal.h"
#include "resources/probe_client.h"
#include "supervisor/stragglers.h"
#include "supervisor/suspensions.h"
#include "sys/environment.h"

namespace tu::run {

using namespace std::chrono_literals;

constexpr std::string_view kSigpipeHint =
    ", from SIGPIPE: a reader such as head closed a pipe early; write (writer || true) | head if that is meant";

// The live status is written several times a second, so it must stay small.
constexpr size_t kLongestLiveResult = 100;

class Watch {
 public:
  Watch(SupervisorState& state, const Watched& command, const std::string& id)
      : state_(state), command_(command), reported_(id) {}

  bool run(Record& record) {
    activity_ = {.start = record.start, .gpus = record.gpus};
    state_.tree.expect(command_.pid, "RUN_TASK_ID=" + record.id);
    command_.cgroup.count_kills();
    while (!command_is_over()) step(deadline());
    decide_if_cancelled();
    if (has_children_) reap_exiting();
    const bool has_succeeded = wait_status_ == 0 && !cancelled_ && !kill_at_;
    if (has_succeeded && (command_.awaits_stragglers || (has_children_ && is_stdout_open()))) handle_stragglers(record);
    command_.cgroup.count_kills();
    // The task may have left files in memory.
    const bool worth_a_last_look = meter_.has_sampled() || state_.settings.bound_by_slurm;
    if (has_children_ || worth_a_last_look || command_.cgroup.has_unexplained_kills()) meter_.sample(has_children_);
    const bool lost_one = command_.cgroup.own_kills(wait_status_.value_or(0), meter_.unseen_peak()) > 0;
    spares_daemons_ = !cancelled_ && !kill_at_;
    if (has_children_ && (!has_succeeded || lost_one || record.stragglers_killed || !spares_daemons_))
      end_what_is_left();
    for (const size_t i : command_.redirections.order_of_writing())
      command_.redirections.relays()[i].drain([this] { enforce_while_blocked(); });
    record.wall = micros(end_ - command_.start);
    meter_.fill(record, has_children_);
    command_.gpus.fill(record);
    describe_outcome(record);
    add_warnings(record);
    return has_children_;
  }

 private:
  Clock::time_point deadline() const {
    if (!limits_.timeout || suspensions_.is_stopped()) return Clock::time_point::max();
    return command_.start + *limits_.timeout + suspensions_.total();
  }

  // A script may kill its own helper as it ends, so a straggler's status counts only where something else killed it:
  // whatever ended the run, or a SIGKILL that came after the command had gone.
  void handle_stragglers(Record& record) {
    was_a_straggler_killed_ = false;
    if (has_children_) wait_for_stragglers(record);
    if (has_children_) reap();  // The last straggler may have been seen dead before it was reaped.
    if (!has_an_orphan_failed_) return;
    state_.inbox.sync();
    cancelled_ = cancelled_ || state_.inbox.should_give_up();
    lost_a_straggler_ = was_a_straggler_killed_;
  }

  bool is_stdout_open() const { return command_.redirections.relays()[0].fd() >= 0; }

  // A task with no outputs and no lease waits for its processes only while they may yet add to its stdout.
  std::vector<Process> awaited_processes() {
    return has_children_ && (command_.awaits_stragglers || is_stdout_open()) ? own_processes() : std::vector<Process>();
  }

  // A shell does not wait for `>(gzip >out.gz)`, whose file would be cut short.
  void wait_for_stragglers(Record& record) {
    Stragglers stragglers(command_.task);
    std::vector<Process> left = awaited_processes();
    while (has_children_ && !left.empty() && !state_.inbox.should_give_up()) {
      suspensions_.look(state_.tree);
      if (suspensions_.is_stopped()) stragglers.note_work();
      if (stragglers.idle_for(left) >= state_.settings.linger && !suspensions_.is_stopped()) break;
      const Clock::time_point next_look =
          Clock::now() + std::clamp<Micros>(micros(Clock::now() - end_) / 4, 5ms, 100ms);
      while (has_children_ && Clock::now() < next_look) step(next_look);
      if (is_over_memory_limit()) return break_limit(Status::oom);
      if (Clock::now() >= deadline()) return break_limit(Status::timeout);
      left = awaited_processes();
    }
    const bool were_cut_short = cancelled_ || (!left.empty() && state_.inbox.should_give_up());
    cancelled_ = were_cut_short;
    if (left.empty() || were_cut_short) return;
    std::set<std::string> names;
    for (const Process& process : left) {
      if (names.size() < 5) names.insert(printable(process.name));
    }
    if (!command_.awaits_stragglers) {
      record.warnings.push_back(
          sformat("it left {} running with its stdout open, so later output is not kept with the task's; redirect that "
                  "process's output, or start it with setsid",
                  join(names, ", ")));
      return;
    }
    record.stragglers_killed = static_cast<int>(left.size());
    idle_stragglers_ = join(names, ", ");
  }

  // A daemon in a session of its own, such as ssh's or Podman's, serves more than this attempt. It may not keep a GPU.
  bool is_a_daemon(const Process& process) const {
    const pid_t session = getsid(process.pid);
    return session >= 0 && session != getsid(0) && session != command_.pid && !command_.gpus.is_used_by(process.pid);
  }

  std::vector<Process> own_processes() {
    std::vector<Process> processes = state_.tree.scan();
    std::erase_if(processes, [this](const Process& process) { return process.state == 'Z' || is_a_daemon(process); });
    return processes;
  }

  void end_what_is_left() {
    const bool was_cancelled = cancelled_;
    signal_tree(SIGTERM, [this](const Process& process) { return !signalled_.contains(process.pid); });
    start_grace_period();
    // A process that even SIGKILL cannot end, or that is not ours to signal, must not hold up the record.
    const Clock::time_point give_up_at = Clock::now() + state_.settings.kill_after + 60s;
    while (has_children_ && Clock::now() < give_up_at && !(spares_daemons_ && own_processes().empty()))
      step(give_up_at);
    reap();
    cancelled_ = was_cancelled;
  }

  // Many programs take a second signal as "stop now, without saving", so each process that gets the first is noted.
  void signal_tree(int signal, const std::function<bool(const Process&)>& needs_signal = {}) {
    for (const Process& process : state_.tree.scan()) {
      if (spares_daemons_ && is_a_daemon(process)) continue;
      if (!needs_signal || needs_signal(process)) kill(process.pid, signal);
      if (process.is_stopped()) kill(process.pid, SIGCONT);
      if (!process.ignores(signal)) signalled_.insert(process.pid);
    }
  }

  void step(Clock::time_point until) {
    const Clock::time_point wake = std::min(meter_.next_sample(), kill_at_.value_or(until));
    auto& relays = command_.redirections.relays();
    const unsigned ready = state_.inbox.wait(std::array{relays[0].fd(), relays[1].fd(), command_.gpus.fd()}, wake);
    if ((ready >> relays.size() & 1) != 0) command_.gpus.take_answer();
    for (const size_t i : command_.redirections.order_of_writing()) {
      if ((ready >> i & 1) != 0) relays[i].pump([this] { enforce_while_blocked(); });
    }
    reap_and_enforce();
  }

  void reap_and_enforce() {
    const bool has_child_event = state_.inbox.take_child_event();  // A child has ended, stopped or continued.
    if (has_child_event) reap();
    if (!has_children_) return;
    pass_on_interrupts();
    if (limits_.timeout && (has_child_event || Clock::now() >= std::min(meter_.next_sample(), deadline())))
      suspensions_.look(state_.tree);
    if (Clock::now() >= meter_.next_sample()) sample();
    check_limits();
    if (kill_at_ && Clock::now() >= *kill_at_) {
      signal_tree(SIGKILL);
      kill_at_ = Clock::now() + 20ms;  // A process may have been forked meanwhile.
    }
  }

  void sample() {
    const Micros age = micros(Clock::now() - command_.start);
    command_.gpus.sample(meter_.sample(has_children_), age);
    if (age < next_activity_ || state_.settings.watched_log.empty()) return;
    next_activity_ = age + std::min<Micros>(age / 2, 2s);
    activity_.mem_bytes = meter_.current_memory();
    activity_.results = command_.redirections.results().results_so_far();
    reported_.add_latest_to(activity_.results);
    std::erase_if(activity_.results, [](const auto& result) { return result.second.json.size() > kLongestLiveResult; });
    state_.inbox.tell(activity_);
  }

  // A reader that has stopped must not stop the limits, nor hold up a cancelled run for more than a second.
  void enforce_while_blocked() {
    state_.inbox.wait({}, Clock::now());
    reap_and_enforce();
    constexpr int kBeatsInASecond = 20;
    if (state_.inbox.should_give_up()) ++beats_since_giving_up_;
    if (beats_since_giving_up_ > kBeatsInASecond) throw Error(ErrorKind::system, "its output was not being read");
  }

  bool command_is_over() const {
    return wait_status_ && (kill_at_ || !has_children_ || !command_.redirections.relays()[0].awaits_end());
  }

  void reap() {
    const auto io_before = state_.io.totals();
    bool was_an_orphan_killed = false;
    for (;;) {
      int status = 0;
      rusage usage{};
      // The last flag leaves out the task's observer, which is the child of another thread.
      const pid_t pid = wait4(-1, &status, WNOHANG | __WALL | __WNOTHREAD, &usage);
      has_children_ = pid >= 0;
      if (pid <= 0) break;
      meter_.add_reaped(usage);
      command_.cgroup.note_reaped(pid, status);
      if (pid == command_.pid && !wait_status_) {
        wait_status_ = status;
        end_ = Clock::now();
      } else if (status != 0) {
        has_an_orphan_failed_ = true;
        if (status == SIGKILL) was_an_orphan_killed = true;
      }
    }
    if (wait_status_ && was_an_orphan_killed) was_a_straggler_killed_ = true;
    if (const auto io_after = state_.io.totals(); io_before && io_after) meter_.add_io(*io_before, *io_after);
  }

  // An exiting process gives up its memory, then closes its pipes, and only then can be reaped. The command may end
  // in between, when neither /proc nor wait4 tells that process's peak.
  void reap_exiting() {
    const auto is_exiting = [](const Process& process) { return process.dying && process.state != 'Z'; };
    const Clock::time_point give_up_at = Clock::now() + 1s;
    while (std::ranges::any_of(state_.tree.scan(), is_exiting) && Clock::now() < give_up_at)
      state_.inbox.wait({}, Clock::now() + 1ms);
    reap();
  }

  void pass_on(const Interrupt& interrupt) {
    // A worker's command has a group of its own, but what the witness got there, Slurm sent to the whole step.
    // An srun has a group of its own too, which no such signal reaches.
    const pid_t group = state_.settings.process_group == 0 ? command_.pid : std::max(state_.settings.process_group, 0);
    const bool is_an_srun = !command_.step_stem.empty();
    const bool group_has_it = interrupt.to_group && interrupt.at > launched_ && !is_an_srun;
    // A command this new may have started just after the signal. If it has no handler yet, a second signal does no
    // harm.
    const bool is_new = interrupt.at - launched_ < 100ms;
    const auto lacks_signal = [&](const Process& process) {
      return !group_has_it || process.group != group || (is_new && !process.handles(interrupt.signal));
    };
    if (cancels(interrupt.signal) && (state_.settings.in_graph || interrupt.cause != Interrupt::Cause::signal)) {
      if (cancelled_) kill_at_ = Clock::now();  // A second request does not wait.
      if (!kill_at_ && !(is_an_srun && signal_step(command_.step_stem, interrupt.signal)))
        signal_tree(interrupt.signal, lacks_signal);
      start_grace_period();
      cancelled_ = true;
      return;
    }
    // Around one command, the signal is the command's to handle.
    if (!wait_status_ && lacks_signal(read_process(command_.pid).value_or(Process())))
      kill(command_.pid, interrupt.signal);
    for (const Process& process : state_.tree.scan()) {
      if (cancels(interrupt.signal) && !lacks_signal(process) && !process.ignores(interrupt.signal))
        signalled_.insert(process.pid);
    }
  }

  void pass_on_interrupts() {
    for (const Interrupt& interrupt : state_.inbox.take_interrupts()) pass_on(interrupt);
    if (state_.inbox.abandoned() && !cancelled_) {
      // SIGKILL would have ended the bare command at once, so run-task's death gives no grace period.
      kill_at_ = Clock::now();
      cancelled_ = true;
    }
  }

  void check_limits() {
    if (command_is_over() || kill_at_) return;
    if (is_over_memory_limit()) return break_limit(Status::oom);
    if (Clock::now() >= deadline()) break_limit(Status::timeout);
  }

  bool is_over_memory_limit() const { return limits_.mem_limit && meter_.enforced_memory() > *limits_.mem_limit; }

  void break_limit(Status limit) {
    broken_limit_ = limit;
    signal_tree(SIGTERM);
    start_grace_period();
  }

  // SIGKILL follows the grace period.
  void start_grace_period() { kill_at_ = kill_at_.value_or(Clock::now() + state_.settings.kill_after); }

  // Decides whether a signal to run-task is what ended the command.
  void decide_if_cancelled() {
    Inbox& inbox = state_.inbox;
    const int status = wait_status_.value_or(0);
    if (status != 0 && broken_limit_ == Status::unknown && !inbox.should_give_up()) {
      // Slurm signals a job's processes one by one, so the command may die before our turn comes.
      const bool terminated = WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
      const Clock::time_point give_up_at = Clock::now() + 250ms;
      while (terminated && env("SLURM_JOB_ID") && !inbox.should_give_up() && Clock::now() < give_up_at)
        inbox.wait({}, give_up_at);
      inbox.sync();
    }
    for (const Interrupt& interrupt : inbox.take_interrupts()) pass_on(interrupt);
    // A command that run-task's death did not reach has done its work, and --resume must not repeat it.
    // A command that carries on after Ctrl-C, as an interpreter does, was not cancelled either.
    const bool survivable = !state_.settings.in_graph && inbox.cancellation() == SIGINT;
    // Once the killing has begun, it may have taken a process that was still writing for the command.
    const bool was_reached = inbox.abandoned() && kill_at_;
    cancelled_ = status != 0 ? inbox.should_give_up() : was_reached || (inbox.cancellation() != 0 && !survivable);
  }

  void describe_outcome(Record& record) const {
    const int status = wait_status_.value_or(0);
    if (WIFSIGNALED(status)) {
      record.signal = WTERMSIG(status);
    } else {
      record.exit = WEXITSTATUS(status);
    }
    if (const int kills = command_.cgroup.own_kills(status, meter_.unseen_peak())) record.oom_kills = kills;
    if (broken_limit_ == Status::timeout) {
      record.set_outcome(Status::timeout, "timeout", "timed out after " + human_duration(limits_.timeout.value_or(0s)));
    } else if (broken_limit_ == Status::oom) {
      record.set_outcome(Status::oom, "oom",
                         sformat("used {}, over the memory limit of {}; raise --mem-limit",
                                 human_size(meter_.peak_memory()), human_size(limits_.mem_limit.value_or(0))));
    } else if (record.oom_kills) {  // The status does not matter: the victim may have been inside a pipeline.
      record.set_outcome(Status::oom, "oom", kernel_kill_message(*record.oom_kills));
    } else if (cancelled_) {
      record.set_outcome(Status::cancelled, "cancelled", state_.inbox.reason());
    } else if (has_lost_its_reader(record)) {
      record.set_outcome(Status::cancelled, "cancelled", kReaderHasGone);
    } else if (record.signal) {
      record.set_outcome(Status::signaled, "signal", "killed by " + signal_name(*record.signal));
    } else if (status != 0) {
      const bool met_a_closed_pipe = command_.task.cmd.is_script && record.exit == 128 + SIGPIPE;
      record.set_outcome(
          Status::failed, "exit",
          sformat("exited with status {}{}", WEXITSTATUS(status), met_a_closed_pipe ? kSigpipeHint : ""));
    } else if (lost_a_straggler_) {
      record.set_outcome(Status::failed, "stragglers",
                         "exited with status 0, but a process that it left at work was killed");
    } else if (record.stragglers_killed) {
      record.set_outcome(Status::failed, "stragglers",
                         sformat("exited with status 0, but left {} running and idle for {}; have it wait for them or "
                                 "end them, or raise --linger",
                                 idle_stragglers_, human_duration(state_.settings.linger)));
    } else {
      record.status = Status::ok;
    }
    for (const Relay& relay : command_.redirections.relays()) {
      // The task may have died of the pipe that the relay has closed.
      const bool has_no_better_reason = record.status == Status::ok || is_one_of(record.error.type, {"exit", "signal"});
      if (has_no_better_reason && !relay.failure().empty())
        record.set_outcome(Status::failed, "output", relay.failure());
    }
    const std::string tail = record.status == Status::ok ? "" : command_.redirections.stderr_tail();
    if (!tail.empty()) record.error.message += "\n" + tail;
  }

  // A task whose stdout has not been delivered is not done, even if it has not noticed.
  bool has_lost_its_reader(const Record& record) const {
    if (record.exit == 0) return command_.redirections.relays()[0].reader_gone();
    return command_.redirections.reader_gone() && (record.signal == SIGPIPE || record.exit == 128 + SIGPIPE);
  }

  static std::string kernel_kill_message(int count) {
    return sformat("the kernel killed {} of its processes for want of memory, with a limit of {}", count,
                   human_size(usable_memory()));
  }

  void add_warnings(Record& record) const {
    if (limits_.mem_limit && state_.tree.may_have_hidden_members()) {
      record.warnings.emplace_back(
          "/proc is mounted with hidepid and hides processes, whose memory --mem-limit cannot see");
    }
  }

  SupervisorState& state_;
  const Watched& command_;
  const Resources& limits_ = command_.task.resources;
  Meter meter_{state_.tree, command_.cgroup, command_.start};
  Clock::time_point launched_ = Clock::now();
  Activity activity_;
  ReportedResults reported_;
  Suspensions suspensions_;
  Micros next_activity_{};  // This is an age of the task.
  std::set<pid_t> signalled_;
  std::optional<int> wait_status_;
  Clock::time_point end_;
  bool has_children_ = true;
  Status broken_limit_ = Status::unknown;
  bool cancelled_ = false;
  bool spares_daemons_ = false;  // Daemons end with the rest only after a limit or a cancellation.
  std::string idle_stragglers_;
  bool was_a_straggler_killed_ = false;  // SIGKILL ended it, with the command or after it.
  bool has_an_orphan_failed_ = false;    // Any time counts, since a signal can miss a command that is exiting.
  bool lost_a_straggler_ = false;
  int beats_since_giving_up_ = 0;
  std::optional<Clock::time_point> kill_at_;
};

bool watch(SupervisorState& state, const Watched& command, Record& record) {
  return Watch(state, command, record.id).run(record);
}

}  // namespace tu::run
