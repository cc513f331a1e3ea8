#include "supervisor/observer_link.h"

#include <sys/socket.h>

#include <cstring>

#include "host/process_tree.h"
#include "supervisor/tree_memory.h"
#include "sys/environment.h"

namespace tu::run {
namespace {

const std::string& observer_program() {
  static const std::string path = installed_path("libexec/taskutils/run-task-observer");
  return path;
}

// Returns the name of the process that traces this one, or an empty string.
std::string our_tracer() {
  const int64_t pid = figure_after("TracerPid:", try_read_file("/proc/self/status").value_or("")).value_or(0);
  return pid == 0 ? "" : std::string(trim(try_read_file(sformat("/proc/{}/comm", pid)).value_or("another program")));
}

Error refusal(std::string_view call, std::string_view reason) {
  const std::string tracer = our_tracer();
  const std::string cause =
      tracer.empty() ? "this machine or container may forbid it" : printable(tracer) + " traces it";
  return {ErrorKind::system,
          sformat("cannot observe the task ({}: {}); {}, so leave out --observe and name its files with --input", call,
                  reason, cause)};
}

}  // namespace

bool ObserverLink::is_inside_an_observed_task() {
  static const bool is_inside = our_tracer() == "run-task-observ";  // The kernel keeps 15 characters of a name.
  return is_inside;
}

ObserverLink::ObserverLink(const std::vector<int>& cpus) {
  std::pair<Fd, Fd> ends = socket_pair(SOCK_STREAM);
  tracer_ = Channel(std::move(ends.first));
  const Fd nowhere = open_file("/dev/null", O_WRONLY);
  const Launch request{
      .argv = {observer_program(), "trace"}, .stdio = {ends.second.get(), nowhere.get(), nowhere.get()}, .cpus = cpus};
  std::packaged_task<pid_t()> start([&request] { return launch(request).pid; });
  std::future<pid_t> started = start.get_future();
  try {
    parent_ = std::thread([start = std::move(start), is_over = is_over_.get_future()]() mutable {
      start();
      is_over.wait();
    });
    pid_ = started.get();
  } catch (const std::exception& error) {
    is_over_.set_value();
    if (parent_.joinable()) parent_.join();
    throw Error(ErrorKind::system, sformat("cannot start the observer: {}", error.what()));
  }
}

ObserverLink::~ObserverLink() {
  tracer_.close();
  if (!stays_) wait_for(pid_);
  is_over_.set_value();
  parent_.join();
}

Launched ObserverLink::launch_command(Launch request, ObserverSetup setup) {
  const std::string name = request.argv.front();
  std::pair<Fd, Fd> ends = socket_pair(SOCK_STREAM);
  Channel wrapper(std::move(ends.first));
  const int its_end = ends.second.get();
  request.extra_fds.push_back(its_end);
  request.argv =
      Strings{observer_program(), "wrap", std::to_string(its_end), std::to_string(pid_), find_program(request)} +
      request.argv;
  Launched launched = launch(request);
  ends.second.reset();
  // A signal for the command may have ended the wrapper already, and is then reported as the command's.
  std::optional<Message> message = wrapper.receive();
  if (message && message->type == MessageType::listener) {
    tracer_.send_descriptors(MessageType::listener, std::array{wrapper.take_descriptor().get()});
    message = wrapper.receive();
  }
  if (!message) return launched;

  setup.pid = launched.pid;
  tracer_.send(MessageType::settings, wire::encode(setup));
  const std::string problem = tracer_.receive().value_or(Message{.body = "the observer has died"}).body;
  if (!problem.empty()) {
    const bool has_ended = readable(wrapper.fd());
    if (has_ended) return launched;
    wrapper.close();
    wait_for(launched.pid);
    throw refusal("ptrace", problem);
  }
  wrapper.send(MessageType::sync);
  message = wrapper.receive();
  if (!message) return launched;
  wait_for(launched.pid);
  const auto failure = wire::decode<WrapperFailure>(message->body);
  if (failure.is_of_exec) throw LaunchError(name, failure.code);
  throw refusal("seccomp", std::strerror(failure.code));
}

std::optional<ObserverReport> ObserverLink::finish(Record& record, Inbox& inbox) {
  // The task of a killed tracer may be seen to die before the tracer's last thread has closed the channel.
  const bool has_died =
      readable(tracer_.fd()) || (record.signal == SIGKILL && read_process(pid_).value_or(Process()).dying);
  if (has_died && (record.status == Status::ok || record.status == Status::signaled))
    record.set_outcome(record.signal ? Status::signaled : Status::failed, "observer",
                       "its observer was killed, and the task with it");
  if (has_died || record.status == Status::cancelled) return std::nullopt;
  tracer_.send(MessageType::sync);
  while (inbox.wait(std::array{tracer_.fd()}, std::nullopt) == 0) {
    if (inbox.should_give_up()) return std::nullopt;
  }
  const std::optional<Message> message = tracer_.receive();
  return message ? std::optional(wire::decode<ObserverReport>(message->body)) : std::nullopt;
}

}  // namespace tu::run
