#include "supervisor/link.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <unordered_set>

#include "cli/program.h"
#include "host/containers.h"
#include "host/identity.h"
#include "host/process_tree.h"
#include "host/wire.h"
#include "process/fatal_signal.h"
#include "resume/outputs.h"
#include "supervisor/supervisor.h"
#include "sys/environment.h"

namespace tu::run {

SupervisorLink::SupervisorLink(const Settings& settings, Log& log) : settings_(settings), log_(log) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // We adopt a dead supervisor's processes.
  std::pair<Fd, Fd> ends = socket_pair(SOCK_STREAM);
  channel_ = Channel(std::move(ends.first));
  channel_.send(MessageType::settings, wire::encode(settings));
  if (settings.in_graph) {
    static const std::string program = installed_path("libexec/taskutils/run-task-supervisor");
    Launch request{.argv = {program, std::to_string(ends.second.get()), std::to_string(log.fd()), log.path()}};
    request.extra_fds = {ends.second.get(), log.fd()};
    request.process_group = settings.process_group >= 0 ? 0 : -1;
    pid_ = launch(request).pid;
    return;
  }
  pid_ = fork();
  if (pid_ < 0) throw os_error("cannot start a process");
  if (pid_ > 0) return;
  channel_.close();
  _exit(cli::run_program("run-task", [&] { return serve(std::move(ends.second), Fd(log.fd()), log.path()); }));
}

SupervisorLink::~SupervisorLink() {
  channel_.close();
  if (pid_ > 0) wait_for(pid_);
}

void SupervisorLink::start(Attempt attempt) {
  attempt_ = std::move(attempt);
  attempt_start_ = since_epoch();
  activity_ = {.start = attempt_start_};
  attempt_start_ticks_ = ticks_now();
  channel_.send(MessageType::attempt, wire::encode(attempt_));
}

void SupervisorLink::interrupt(const Interrupt& interrupt) {
  channel_.send(MessageType::interrupt, wire::encode(interrupt));
}

std::optional<Outcome> SupervisorLink::receive(const std::function<void()>& pass_on_signals,
                                               const std::function<std::vector<pid_t>()>& others) {
  auto message = channel_.receive();
  for (; message && (message->type == MessageType::lease || message->type == MessageType::activity);
       message = channel_.receive()) {
    if (message->type == MessageType::activity) activity_ = wire::decode<Activity>(message->body);
    if (!channel_.has_message()) return std::nullopt;
  }
  std::shared_ptr<Fd> output;
  if (message && message->type == MessageType::output) {
    output = std::make_shared<Fd>(channel_.take_descriptor());
    if (!*output) throw os_error("cannot take a task's output", EMFILE);
    message = channel_.receive();
  }
  if (!message) return clean_up_after_death(others());
  if (message->type == MessageType::sync) {
    pass_on_signals();
    channel_.send(MessageType::sync);
    return std::nullopt;
  }
  channel_.drop_descriptors();
  auto outcome = wire::decode<Outcome>(message->body);
  outcome.output.file = std::move(output);
  if (outcome.retiring && settings_.in_graph) pid_ = -1;  // It stays for as long as the task's daemons write.
  return outcome;
}

Outcome SupervisorLink::clean_up_after_death(std::span<const pid_t> others) {
  const int status = wait_for(std::exchange(pid_, -1));
  ProcessTree tree;
  for (bool found = true; found;) {
    found = false;
    std::unordered_set<pid_t> spared(others.begin(), others.end());
    for (const Process& process : tree.scan()) {
      // A process that is older than the attempt is an earlier task's daemon.
      if (spared.contains(process.pid) || spared.contains(process.parent) ||
          process.start_ticks < attempt_start_ticks_ || kill(process.pid, SIGKILL) != 0) {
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
      .reason = signal != 0 ? "its supervisor was killed by " + signal_name(signal) : "its supervisor failed",
      .retiring = true};
  Record record = blank_record(attempt_, settings_);
  record.set_outcome(outcome.status, "supervisor", outcome.reason);
  settle_containers(record);
  outcome.may_still_run = has_left_containers(record);
  note_unknown_leftovers(attempt_.task, settings_, record);
  if (signal != 0) record.signal = signal;
  record.host = host_name();
  record.start = attempt_start_;
  record.wall = since_epoch() - attempt_start_;
  deliver(record, settings_.returns_records, log_, outcome);
  return outcome;
}

}  // namespace tu::run
