#include "supervisor/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/program.h"
#include "host/containers.h"
#include "host/identity.h"
#include "host/wire.h"
#include "resources/gpu_client.h"
#include "resources/lease.h"
#include "resources/probe_client.h"
#include "resume/attempt_files.h"
#include "resume/observed_records.h"
#include "supervisor/observer_link.h"
#include "supervisor/staging.h"
#include "supervisor/watch.h"
#include "sys/environment.h"
#include "sys/heartbeat.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Linux limits one argument to 128 KiB, which a script passes with a few thousand {inputs}.
Fd move_to_a_file_if_long(std::string& script) {
  if (script.size() < 128 * kKiB) return {};
  Fd file = temporary_file();
  write_all(file.get(), script, "a temporary file (TMPDIR says where)");
  script = ". " + shared_path(file);
  return file;
}

// The script is the last word of the request. Under a wrapper, such as a container, bash is looked for inside.
// Without --norc, a bash that takes itself to be sshd's child reads the user's .bashrc.
void use_the_default_shell(Launch& request, const Strings& wrap) {
  const std::string script = request.argv.back();
  if (!wrap.empty()) {
    request.argv.back() =
        R"(command -v bash >/dev/null && exec bash --norc -eo pipefail -c "$1"; exec /bin/sh -ec "$1")";
    request.argv.insert(request.argv.end(), {"sh", script});
    return;
  }
  request.argv = {"bash", "--norc", "-eo", "pipefail", "-c", script};
  try {
    find_program(request);
  } catch (const LaunchError&) {
    request.argv = {"/bin/sh", "-ec", script};
  }
}

class AttemptRunner {
 public:
  AttemptRunner(SupervisorState& state, const Attempt& attempt)
      : state_(state), attempt_(attempt), record_(blank_record(attempt, state.settings)) {}

  Outcome run(Log& log) {
    Outcome outcome{.exit_status = 125};
    try {
      execute(outcome);
    } catch (const LaunchError& error) {
      outcome.exit_status = error.status();
      record_.exit = error.status();
      record_.set_outcome(Status::failed, "launch", error.what());
    } catch (const Error& error) {
      if (record_.status == Status::unknown) record_.set_outcome(Status::failed, "setup", error.what());
      if (record_.status == Status::timeout) outcome.exit_status = 124;
    }
    observer_.reset();
    if (redirections_) take_output(outcome);
    // A failed attempt's containers must stop writing before its outputs are checked. A success may yet fail that
    // check.
    const bool has_failed = record_.status != Status::ok;
    if (is_watching_containers_ && has_failed) settle_containers(record_);
    if (has_cleared_) finish_outputs();
    if (is_watching_containers_ && !has_failed) settle_containers(record_);
    describe_place();
    if (!outcome.launched) {
      record_.start = record_.start.value_or(since_epoch());
      record_.wall = std::max(Micros(0), since_epoch() - *record_.start);
    }
    outcome.status = record_.status;
    outcome.may_still_run = has_left_containers(record_);
    outcome.failed_with_status_0 = record_.exit == 0 && record_.status == Status::failed;
    if (outcome.failed_with_status_0) outcome.exit_status = 1;
    outcome.reason = split(record_.error.message, '\n').front();
    outcome.stderr_tail = trim(std::string_view(record_.error.message).substr(outcome.reason.size()));
    for (const std::string& warning : record_.warnings) cli::warn(printable(record_.name) + ": " + warning);
    if (files_) record_.warnings = files_->messages() + record_.warnings;
    // Whoever delivers the output logs the record, once that is done.
    const bool awaits_delivery = attempt_.passing == Passing::whole && !outcome.output.empty();
    const bool is_returned = settings_.returns_records || attempt_.returns_record || awaits_delivery;
    deliver(record_, is_returned && !inbox_.abandoned(), log, outcome);
    if (files_) outcome.basis = Basis::take_from(record_);
    turn_.reset();
    return outcome;
  }

  // Goes on passing on the output of the daemons that the task left, as a terminal would.
  void relay_to_the_end() {
    if (!redirections_) return;
    auto& relays = redirections_->relays();
    // Whoever reads our records, or a map's buffers, must see their end.
    close(STDIN_FILENO);
    if (relays[0].destination() != STDOUT_FILENO || relays[0].fd() < 0 || attempt_.passing == Passing::whole_to_its_end)
      close(STDOUT_FILENO);
    while (relays[0].fd() >= 0 || relays[1].fd() >= 0) {
      std::array<pollfd, 2> watched{{{relays[0].fd(), POLLIN, 0}, {relays[1].fd(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), -1);
      for (size_t i = 0; i < relays.size(); ++i) {
        if (watched[i].revents != 0) relays[i].pump();
      }
    }
    for (Relay& relay : relays) relay.drain();
  }

  // Around one command run-task waits for its supervisor to end, so cat passes on the daemons' output instead.
  void leave_relays_to_cat() {
    for (const Relay& relay : redirections_ ? std::span(redirections_->relays()) : std::span<Relay>()) {
      if (relay.fd() < 0) continue;
      const Fd nowhere = open_file("/dev/null", O_WRONLY);
      const Fd destination = duplicate(relay.destination());
      launch({.argv = {"/bin/cat"}, .stdio = {relay.fd(), destination.get(), nowhere.get()}});
    }
  }

 private:
  void take_output(Outcome& outcome) {
    Relay& relay = redirections_->relays()[0];
    outcome.output = relay.take_held();
    if (!relay.failure().empty()) outcome.output_error = relay.failure();
    if (inbox_.abandoned() && !outcome.output.empty() && record_.status == Status::ok)
      record_.set_outcome(Status::cancelled, "cancelled", kKilledBeforeDelivery);
  }

  void describe_place() {
    static const int allowed = static_cast<int>(allowed_cpus().size());
    const Task& task = attempt_.task;
    record_.host = host_name();
    record_.ip = host_address();
    record_.slurm_id = slurm_id();
    record_.rank = mpi_rank();
    if (settings_.in_graph) record_.cpus_allowed = allowed;
    const auto place_of = [&](const std::string& path) {
      return path.empty() ? settings_.output_file : absolute_path(from_cwd(task.cwd, path));
    };
    record_.stdout_path = place_of(task.stdout_path);
    record_.stderr_path = place_of(task.stderr_path);
  }

  // With -v, says when a phase begins and ends.
  void phase(std::string_view name, const auto& work) {
    const Clock::time_point start = Clock::now();
    if (settings_.verbose) cli::say(sformat("{}: {} begins", printable(record_.name), name));
    work();
    const Micros taken = micros(Clock::now() - start);
    if (settings_.verbose)
      cli::say(sformat("{}: {} ends after {}", printable(record_.name), name, human_duration(taken)));
  }

  // This comes before the lease, so that no GPU is idle while inputs are hashed. Only the first rank records them.
  void prepare_inputs() {
    files_.emplace(attempt_, settings_, [this](Micros time) {
      inbox_.wait({}, Clock::now() + time);
      return inbox_.should_give_up();
    });
    if (!has_peers()) turn_ = files_->await_turn();
    files_->await_inputs(record_);
    if (!has_peers() || mpi_rank().value_or(0) == 0) {
      const auto note_inputs = [this] { files_->note_inputs(record_); };
      attempt_.task.has_files() ? phase("inputs", note_inputs) : note_inputs();
    }
  }

  // The outputs of a task with several ranks are left to whoever collects all their records.
  void finish_outputs() {
    const bool has_succeeded = record_.status == Status::ok;
    files_->note_changes(record_);
    if (has_peers() && has_succeeded) files_->fail_unless_stored(record_);
    if (has_peers() || !attempt_.task.has_files()) return;
    try {
      if (!has_succeeded) return files_->note_what_is_left(record_);
      phase("outputs", [this] { files_->note_outputs(record_); });
    } catch (const Error& error) {
      record_.set_outcome(Status::failed, "setup", error.what());
    }
  }

  bool has_peers() const { return attempt_.task.resources.ranks > 1; }

  void execute(Outcome& outcome) {
    // A prerequisite on another node may have made the task's directory, or files in it that the task does not declare.
    if (settings_.in_graph) refresh_directories_of(from_cwd(attempt_.task.cwd, "any"));
    if (attempt_.task.has_files() || settings_.notes_named_files) prepare_inputs();
    Binding binding = settings_.bound_by_slurm ? inherited_binding(attempt_.task.resources) : listed_binding(settings_);
    Lease lease(settings_, inbox_, [this](std::string_view what) { inbox_.tell({.waiting_for = std::string(what)}); });
    bool leased = settings_.bound_by_slurm;
    const Clock::time_point asked = Clock::now();
    phase("lease", [&] { leased = leased || lease.acquire(attempt_.task, record_.id, binding); });
    const std::vector<int> held = lease.descriptors();
    record_.wait = attempt_.waited + (leased && held.empty() ? Micros(0) : micros(Clock::now() - asked));
    record_.waited_for = lease.longest_wait(attempt_.waited_for, attempt_.waited);
    if (inbox_.should_give_up()) return record_.set_outcome(Status::cancelled, "cancelled", inbox_.reason());
    if (!leased) {
      return record_.set_outcome(
          Status::failed, "lease",
          sformat("no lease within {}, because other tasks held the CPUs or GPUs; run-task --status lists them",
                  human_duration(settings_.lease_timeout.value_or(Micros(0)))));
    }
    inbox_.share_lease(held);
    if (binding.gpus) record_.gpus = names_on_the_node(binding.gpus->names);

    if (files_) {
      if (!held.empty() && (record_.named || !record_.inputs.empty()))
        files_->note_inputs(record_);  // They may have changed during the wait.
      record_.cmd = files_->command(cpus_of(attempt_.task, binding));
      if (!has_peers()) files_->clear_outputs();
      files_->make_output_directories();
      has_cleared_ = true;
    }

    if (attempt_.task.observe && !ObserverLink::is_inside_an_observed_task()) observer_.emplace(binding.cpus);
    state_.tree.leave_out(observer_ ? observer_->pid() : 0);

    // The clocks are read in this order, so that a start plus a duration never passes the start of the next task.
    record_.start = since_epoch();
    const Clock::time_point start = Clock::now();
    if (!held.empty() || binding.gpus) inbox_.tell({.start = record_.start, .gpus = record_.gpus});
    // A job is charged for its staged copies too. Elsewhere the count begins at the first sample, to spare short
    // commands.
    if (settings_.bound_by_slurm || !attempt_.task.stage.empty()) cgroup_.new_shared_memory();
    std::optional<Staging> staging;
    prepare(start, staging);
    const bool awaits_stragglers =
        !held.empty() || settings_.bound_by_slurm || staging || !outputs_of(attempt_.task).empty();
    phase("run", [&] { outcome.retiring = run_command(binding, staging, start, awaits_stragglers); });
    if (staging) staging->finish(record_);
    if (attempt_.task.observe) collect_observation(outcome.retiring);
    outcome.launched = true;
    outcome.reader_gone = redirections_ && redirections_->reader_gone();
    outcome.signal = record_.signal.value_or(0);
    outcome.exit_status = record_.status == Status::timeout ? 124 : record_.exit.value_or(128 + outcome.signal);
    collect_results();
    for (const auto& [key, finding] : record_.results) outcome.result_keys.push_back(key);
  }

  void collect_observation(bool has_left_processes) {
    if (observer_ && has_left_processes) observer_->leave_running();
    std::optional<ObserverReport> report = observer_ ? observer_->finish(record_, inbox_) : std::nullopt;
    if (!report && record_.status != Status::ok) return;
    if (!report)
      report.emplace().observed.escape = observer_ ? "its observer was cut short" : "it ran inside an observed task";
    if (files_ && report->has_consumed_a_file) files_->note_consumption();
    note_observation(std::move(report->observed), std::move(report->writes), record_);
  }

  // What the task itself reports replaces what a pattern has found.
  void collect_results() {
    if (redirections_) {
      record_.results = redirections_->results().final_results();
      record_.warnings = record_.warnings + redirections_->results().warnings();
    }
    TaskNotes notes = collect_notes(record_.id);
    for (Event& event : notes.events) record_.events.push_back(std::move(event));
    for (auto& [key, finding] : notes.results) entry(record_.results, key) = std::move(finding);
  }

  // Staging may wait for another task's copy, and opening a FIFO waits for its other end, so both can be given up.
  void prepare(Clock::time_point start, std::optional<Staging>& staging) {
    const Task& task = attempt_.task;
    const auto throw_if_over = [&] {
      inbox_.wait({}, Clock::now());
      if (inbox_.should_give_up()) {
        record_.set_outcome(Status::cancelled, "cancelled", inbox_.reason());
      } else if (task.resources.timeout && Clock::now() - start >= *task.resources.timeout) {
        record_.set_outcome(Status::timeout, "timeout", "timed out before it could start");
      }
      if (record_.status != Status::unknown) throw Error(ErrorKind::system, record_.error.message);
    };
    std::optional<Heartbeat> heartbeat;
    const bool opens_files = !(task.stdin_path.empty() && task.stdout_path.empty() && task.stderr_path.empty());
    if (opens_files || !task.stage.empty()) heartbeat.emplace(throw_if_over);
    if (!task.stage.empty()) phase("stage", [&] { staging.emplace(task, record_, throw_if_over); });
    redirections_.emplace(attempt_, settings_, staging ? staging->rewritten(task.stdin_path) : task.stdin_path);
  }

  ObserverSetup observer_setup(const std::optional<Staging>& staging) const {
    ObserverSetup setup{.task = attempt_.task,
                        .fingerprints = settings_,
                        .log = settings_.kept_log.empty() ? settings_.watched_log : settings_.kept_log,
                        .own_files = {events_path(record_.id), installed_path("libexec/taskutils"), lock_directory()},
                        .views = staging ? staging->views() : StringMap()};
    for (const File& input : inputs_of(attempt_.task, attempt_.files.promised)) setup.inputs.push_back(input.place);
    if (!attempt_.input.empty()) setup.own_files.push_back(attempt_.input);
    return setup;
  }

  // Returns whether the task left processes running.
  bool run_command(const Binding& binding, const std::optional<Staging>& staging, Clock::time_point start,
                   bool awaits_stragglers) {
    Redirections& redirections = *redirections_;
    Launch request{.argv = record_.cmd.argv(),
                   .environment = task_environment(attempt_, settings_, record_, binding),
                   .stdio = redirections.for_launch(),
                   .cwd = attempt_.task.cwd,
                   .cpus = binding.cpus,
                   .process_group = settings_.process_group,
                   .dies_with_parent = true};
    is_watching_containers_ = request.environment.get("RUN_TASK_CONTAINERS").has_value();
    if (staging) staging->redirect(request);
    if (attempt_.task.cmd.is_script && attempt_.task.shell.empty()) use_the_default_shell(request, attempt_.task.wrap);
    if (attempt_.task.cmd.is_script) long_script_ = move_to_a_file_if_long(request.argv.back());
    GpuMeter gpus(binding.gpus ? binding.gpus->names : Strings());
    Launched launched = observer_ ? observer_->launch_command(request, observer_setup(staging)) : launch(request);
    redirections.launched();
    record_.pid = launched.pid;
    record_.cpus = std::move(launched.cpus);
    return watch(
        state_,
        {launched.pid, start, attempt_.task, redirections, cgroup_, gpus, awaits_stragglers, attempt_.step_stem},
        record_);
  }

  SupervisorState& state_;
  const Settings& settings_ = state_.settings;
  Inbox& inbox_ = state_.inbox;
  const Attempt& attempt_;
  Record record_;
  CgroupAccount cgroup_{state_.cgroup, settings_.bound_by_slurm};
  std::optional<Redirections> redirections_;
  std::optional<AttemptFiles> files_;
  std::optional<ObserverLink> observer_;
  bool has_cleared_ = false;
  bool is_watching_containers_ = false;
  std::optional<LogLock> turn_;
  Fd long_script_;
};

}  // namespace

void deliver(const Record& record, bool is_returned, Log& log, Outcome& outcome) {
  if (is_returned) return append_record(outcome.record, record);
  outcome.log_error = log.append(record);
}

int serve(Fd channel_fd, Fd log_fd, const std::string& log_path) {
  Channel channel(std::move(channel_fd));
  SupervisorState state{{}, Inbox(channel)};
  const auto first = channel.receive();
  if (!first) return 0;
  state.settings = wire::decode<Settings>(first->body);
  std::optional<Log> log(std::in_place, std::move(log_fd), state.settings.readable_log, log_path);

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (state.settings.process_group >= 0) setpgid(0, 0);
  sigset_t from_terminal{};
  sigemptyset(&from_terminal);
  sigaddset(&from_terminal, SIGTTOU);
  sigprocmask(SIG_BLOCK, &from_terminal, nullptr);

  while (const auto message = channel.receive()) {
    if (message->type != MessageType::attempt) continue;
    state.inbox.reset();
    const Attempt attempt = wire::decode<Attempt>(message->body);
    AttemptRunner runner(state, attempt);
    Outcome outcome = runner.run(*log);
    const bool has_left_processes = outcome.retiring;
    // Each attempt at a lone command has its own supervisor, and daemons would count in the next task's tree.
    outcome.retiring = outcome.retiring || !state.settings.in_graph;
    if (const auto file = std::exchange(outcome.output.file, nullptr))
      channel.send_descriptors(MessageType::output, std::array{file->get()});
    channel.send(MessageType::outcome, wire::encode(outcome));
    if (!outcome.retiring) continue;
    log.reset();
    GpuClient::instance().stop();
    if (state.settings.in_graph) runner.relay_to_the_end();
    if (!state.settings.in_graph && has_left_processes) runner.leave_relays_to_cat();
    break;
  }
  GpuClient::instance().stop();
  return 0;
}

}  // namespace tu::run
