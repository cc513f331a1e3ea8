#include "workers/worker.h"

#include <sys/ioctl.h>

#include <deque>

#include "fingerprint/range_lock.h"
#include "host/identity.h"
#include "resources/gpu_pool.h"
#include "sys/environment.h"
#include "workers/frames.h"

namespace tu::run {
namespace {

constexpr size_t kPiece = 64 * kKiB;

Hello describe_node(const Settings& settings) {
  Hello hello{host_name(), slurm_id(), {.cpus = std::ssize(allowed_cpus()), .mem = usable_memory()}};
  // Only the GPUs that Slurm has given to the job count, whatever else the node has.
  const auto given = inherited_gpus();
  if (!given || given->names.empty()) return hello;
  // Asking for a share waits for a slow GPU driver, which alone knows the sizes.
  for (const Card& card : gpu_pool(settings, {.gpus = 1, .gpu_mem = 0}).cards) {
    hello.gpu_sizes.push_back(card.memory);
    hello.capacity.add({.gpus = 1, .gpu_mem = card.memory});
  }
  return hello;
}

// Tracks what the supervisors write to our stdout or to our stderr.
struct Stream {
  Fd pipe;
  int64_t credit = kOutputWindow;
  std::string unfinished;  // Holds the start of a line whose end has not come.
  int64_t sent = 0;

  int waiting() const {
    int count = 0;
    return ioctl(pipe.get(), FIONREAD, &count) == 0 ? count : 0;
  }
  // These two count the stream's bytes since the start.
  int64_t written_by_tasks() const { return sent + std::ssize(unfinished) + waiting(); }
  int64_t written_by_driver() const { return sent - (kOutputWindow - credit); }
};

// A supervisor holds a WriteTurn while it writes, and the rest of its line is then still to come.
bool is_a_supervisor_writing() {
  struct flock lock = byte_range(F_WRLCK, 0, 1);
  return fcntl(STDOUT_FILENO, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

class Worker {
 public:
  explicit Worker(const MakeExecutor& make_executor) {
    std::optional<Frame> first;
    while (!(first = from_driver_.next())) {
      if (!from_driver_.read_from(input_.get()))
        throw Error(ErrorKind::system, "this worker has nothing to do, because the run that started it has ended");
    }
    settings_ = wire::decode<Settings>(first->body);
    settings_.process_group = 0;  // Each task has its own group, so that its `kill 0` ends nothing else.
    append_frame(unsent_, FrameType::hello, describe_node(settings_));
    dup2(null_log_.fd(), STDIN_FILENO);
    for (int stream = 0; stream < 2; ++stream) {
      Pipe pipe = make_pipe();
      dup2(pipe.write.get(), STDOUT_FILENO + stream);
      streams_[stream].pipe = std::move(pipe.read);
    }
    executor_ = make_executor(settings_, null_log_, nullptr);
  }

  // A supervisor that is stuck in a write must fail, and a last message must reach srun.
  ~Worker() {
    for (Stream& stream : streams_) stream.pipe.reset();
    dup2(errors_.get(), STDERR_FILENO);
  }

  void run() {
    while (handle_frames() && !(step_is_ending() && running_ == 0)) {
      report_delivered_ends();
      write_all(output_.get(), std::exchange(unsent_, ""), "the channel to the driver");
      std::vector<int> awaited{input_.get()};
      for (const Stream& stream : streams_) {
        if (stream.pipe && stream.credit > 0) awaited.push_back(stream.pipe.get());
      }
      constexpr int kActivitiesMs = 50;
      const bool has_more_to_send = !held_.empty() && streams_[kHeldStream].credit > 0;
      const std::vector<Report> reports = executor_->wait(awaited, has_more_to_send                     ? 0
                                                                   : has_news_ || !undelivered_.empty() ? kActivitiesMs
                                                                                                        : -1);
      // Output goes first, so that it comes before that of a task's dependants.
      pass_on_output();
      for (const Report& report : reports) note_end(report);
      pass_on_held_output();
      send_activities();
    }
    for (Stream& stream : streams_) stream.credit = kOutputWindow;
    pass_on_output();
    for (int number = 0; number < 2; ++number) send({number, streams_[number].unfinished});
    write_all(output_.get(), unsent_, "the channel to the driver");
  }

 private:
  // Returns whether a signal from outside, such as Slurm's, is ending this worker.
  bool step_is_ending() const { return executor_->cancellation() != 0 && !driver_has_cancelled_; }

  // Returns false when the driver has finished or died.
  bool handle_frames() {
    if (readable(input_.get()) && !from_driver_.read_from(input_.get())) return false;
    while (const auto frame = from_driver_.next()) {
      if (frame->type == FrameType::finish) return false;
      if (frame->type == FrameType::start) start(wire::decode<Start>(frame->body));
      if (frame->type == FrameType::cancel) {
        const auto [task, cause] = wire::decode<Cancel>(frame->body);
        executor_->cancel(task, cause);
        give_up_delivery(task);
      }
      if (frame->type == FrameType::signal) pass_on_signal(wire::decode<int>(frame->body));
      if (frame->type == FrameType::credit) {
        const auto [stream, bytes] = wire::decode<Credit>(frame->body);
        streams_.at(stream).credit += bytes;
      }
    }
    return true;
  }

  // Raises the signal, so that the executor handles it as in a local run.
  void pass_on_signal(int signal) {
    if (cancels(signal)) {
      // Slurm signals the driver and us alike, and a second signal would not wait for --kill-after.
      give_up_delivery(std::nullopt);
      const bool has_had_the_signal = step_is_ending();
      driver_has_cancelled_ = true;
      if (has_had_the_signal) return;
      if (is_ignored(signal)) signal = SIGTERM;
    }
    raise(signal);
  }

  void start(Start order) {
    if (executor_->cancellation() != 0) return;  // The driver will find the attempt lost.
    executor_->start(order.task, std::move(order.attempt));
    ++running_;
    has_news_ = true;
  }

  // An attempt that fails while this step is being ended is not reported, so the driver runs it elsewhere.
  void note_end(const Report& report) {
    --running_;
    const std::shared_ptr<Fd>& file = report.outcome.output.file;
    const bool is_a_success = report.outcome.status == Status::ok;
    const int64_t written = is_a_success && !is_held(report.attempt.passing) ? streams_[0].written_by_tasks() : 0;
    const bool awaits_delivery = written > streams_[0].written_by_driver();
    if (step_is_ending() && (file || awaits_delivery || !is_a_success)) return;
    const Ended ended{report.task, report.outcome};
    if (file) {
      lseek(file->get(), 0, SEEK_SET);
      held_.push_back(ended);
    } else if (awaits_delivery) {
      undelivered_.emplace_back(written, ended);
      if (driver_has_cancelled_) give_up_delivery(report.task);
    } else {
      append_frame(unsent_, FrameType::ended, ended);
    }
  }

  // A task is done only once the driver has written all the output that existed when the task ended.
  void report_delivered_ends() {
    Stream& stream = streams_[0];
    if (!undelivered_.empty() && !stream.unfinished.empty() && !is_a_supervisor_writing() && stream.waiting() == 0)
      send({0, std::exchange(stream.unfinished, "")});
    for (; !undelivered_.empty() && undelivered_.front().first <= stream.written_by_driver(); undelivered_.pop_front())
      append_frame(unsent_, FrameType::ended, undelivered_.front().second);
  }

  // Gives up delivering the output of one task, or with none named of all tasks.
  void give_up_delivery(std::optional<TaskId> task) {
    report_delivered_ends();
    std::erase_if(undelivered_, [&](auto& entry) {
      Ended& ended = entry.second;
      if (task && ended.task != *task) return false;
      ended.outcome.lose_output(Status::cancelled, "cancelled before its output had been read");
      append_frame(unsent_, FrameType::ended, ended);
      return true;
    });
  }

  void send(const TaskOutput& output) {
    streams_[output.stream].credit -= std::ssize(output.bytes);
    streams_[output.stream].sent += std::ssize(output.bytes);
    append_frame(unsent_, FrameType::output, output);
  }

  // Output goes in whole lines, because the driver mixes it with other nodes' output.
  void pass_on_output() {
    for (int number = 0; number < 2; ++number) {
      Stream& stream = streams_[number];
      const int waiting = stream.credit > 0 ? stream.waiting() : 0;
      if (waiting == 0) continue;
      std::string bytes = std::exchange(stream.unfinished, "");
      const size_t had = bytes.size();
      bytes.resize(had + waiting);
      bytes.resize(had + read_some(stream.pipe.get(), bytes.data() + had, waiting, "the tasks' output"));
      // A full pipe has most likely cut a write in two.
      const size_t whole = bytes.rfind('\n') + 1;
      if (waiting > static_cast<int>(kPiece / 2) && whole > 0) stream.unfinished = bytes.substr(whole);
      bytes.resize(bytes.size() - stream.unfinished.size());
      send({number, std::move(bytes)});
    }
  }

  void pass_on_held_output() {
    while (!held_.empty() && streams_[kHeldStream].credit > 0) {
      const Ended& ended = held_.front();
      std::string bytes(kPiece, '\0');
      bytes.resize(read_some(ended.outcome.output.file->get(), bytes.data(), bytes.size(), "a temporary file"));
      if (bytes.empty()) {
        append_frame(unsent_, FrameType::ended, ended);
        held_.pop_front();
      } else {
        send({kHeldStream, std::move(bytes), ended.task});
      }
    }
  }

  void send_activities() {
    has_news_ = (executor_->take_news() || has_news_) && !settings_.watched_log.empty();
    if (!has_news_ || Clock::now() - activities_sent_at_ < std::chrono::milliseconds(50)) return;
    append_frame(unsent_, FrameType::activities, executor_->activities());
    has_news_ = false;
    activities_sent_at_ = Clock::now();
  }

  Fd input_ = duplicate(STDIN_FILENO);
  Fd output_ = duplicate(STDOUT_FILENO);
  Fd errors_ = duplicate(STDERR_FILENO);
  FrameBuffer from_driver_;
  std::string unsent_;
  Settings settings_;
  Log null_log_{open_file("/dev/null", O_RDWR), false};
  std::unique_ptr<Executor> executor_;
  std::array<Stream, 3> streams_;
  std::deque<Ended> held_;                             // The held output of these tasks is in a file.
  std::deque<std::pair<int64_t, Ended>> undelivered_;  // Each waits until so much of stdout has been written.
  size_t running_ = 0;
  bool driver_has_cancelled_ = false;
  bool has_news_ = false;
  Clock::time_point activities_sent_at_;
};

}  // namespace

int serve_as_worker(const MakeExecutor& make_executor) {
  // The worker's tasks are not ranks of this step, and no task has all of the step's CPUs.
  for (const char* name : {"SLURM_PROCID", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"}) unsetenv(name);
  raise_descriptor_limit();
  Worker(make_executor).run();
  return 0;
}

}  // namespace tu::run
