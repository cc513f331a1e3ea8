#include "supervisor_link.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <unordered_set>

#include "base/environment.h"
#include "cli/program.h"
#include "process/fatal_signal.h"
#include "process/launch.h"
#include "site.h"
#include "supervisor/process_tree.h"
#include "supervisor/supervisor.h"
#include "wire.h"

namespace tu::run {
namespace {

// On the clock of Process::start_ticks.
int64_t ticks_now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const int64_t rate = sysconf(_SC_CLK_TCK);
  return now.tv_sec * rate + now.tv_nsec * rate / 1'000'000'000;
}

}  // namespace

SupervisorLink::SupervisorLink(Start start, const Settings& settings, Log& log) : settings_(settings), log_(log) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a dead supervisor's tree falls to us
  std::pair<Fd, Fd> ends = socket_pair();
  channel_ = Channel(std::move(ends.first));
  channel_.send(MessageType::settings, wire::encode(settings));
  if (start == Start::exec) {
    static const std::string program = installed_path("libexec/taskutils/run-task-supervisor");
    pid_ = launch({.argv = {program, std::to_string(ends.second.get()), std::to_string(log.fd())},
                   .extra_fds = {ends.second.get(), log.fd()},
                   .process_group = settings.process_group > 0 ? 0 : -1})
               .pid;
    return;
  }
  pid_ = fork();
  if (pid_ < 0) throw os_error("cannot start a process");
  if (pid_ > 0) return;
  channel_.close();
  _exit(cli::run_program("run-task", [&] { return serve(std::move(ends.second), Fd(log.fd())); }));
}

SupervisorLink::~SupervisorLink() {
  channel_.close();
  if (pid_ > 0) wait_for(pid_);
}

void SupervisorLink::start(const Job& job) {
  job_ = wire::encode(job);
  job_start_ = since_epoch();
  job_start_ticks_ = ticks_now();
  channel_.send(MessageType::job, job_);
}

void SupervisorLink::interrupt(const Interrupt& interrupt) {
  channel_.send(MessageType::interrupt, wire::encode(interrupt));
}

std::optional<Outcome> SupervisorLink::receive(const std::function<void()>& pass_on_signals,
                                               const std::function<std::vector<pid_t>()>& others) {
  auto message = channel_.receive();
  while (message && message->type == MessageType::lease && channel_.has_message()) message = channel_.receive();
  if (!message) return clean_up_after_death(others ? others() : std::vector<pid_t>());
  if (message->type == MessageType::lease) return std::nullopt;
  if (message->type == MessageType::sync) {
    pass_on_signals();
    channel_.send(MessageType::sync);
    return std::nullopt;
  }
  channel_.drop_descriptors();
  auto outcome = wire::decode<Outcome>(message->body);
  if (outcome.retiring && settings_.in_graph) pid_ = -1;  // it stays for as long as the task's daemons write
  return outcome;
}

Outcome SupervisorLink::clean_up_after_death(std::span<const pid_t> others) {
  const int status = wait_for(std::exchange(pid_, -1));
  ProcessTree tree;
  for (bool found = true; found;) {
    found = false;
    std::unordered_set<pid_t> spared(others.begin(), others.end());
    for (const Process& process : tree.scan()) {
      // What is older than the job is an earlier task's daemon.
      if (spared.contains(process.pid) || spared.contains(process.parent) || process.start_ticks < job_start_ticks_ ||
          kill(process.pid, SIGKILL) != 0) {
        spared.insert(process.pid);
      } else if (process.parent == getpid()) {
        wait_for(process.pid);
        found = true;
      }
    }
  }

  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  Outcome outcome{
      .status = signal != 0 ? Status::signaled : Status::failed,
      .exit_status = signal != 0 ? 128 + signal : 125,
      .wall = since_epoch() - job_start_,
      .reason = signal != 0 ? "its supervisor was killed by " + signal_name(signal) : "its supervisor failed",
      .retiring = true};
  Record record = blank_record(wire::decode<Job>(job_), settings_);
  record.set_outcome(outcome.status, "supervisor", outcome.reason);
  if (signal != 0) record.signal = signal;
  record.host = host_name();
  record.start = job_start_;
  record.wall = outcome.wall;
  outcome.log_error = log_.append(record);
  return outcome;
}

}  // namespace tu::run
