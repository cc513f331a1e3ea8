#include "workers/node.h"

#include <sys/wait.h>

#include <algorithm>

namespace tu::run {

WorkerNode::WorkerNode(WorkerStep step, const Settings& settings)
    : srun_(step.srun), to_worker_(std::move(step.to_worker)), from_worker_(std::move(step.from_worker)) {
  for (const Fd* end : {&to_worker_, &from_worker_}) fcntl(end->get(), F_SETFL, O_NONBLOCK);
  send(FrameType::settings, settings);
  flush();
}

// A worker ends its tasks when its input closes. A worker that has not started has no tasks, so it is signalled.
WorkerNode::~WorkerNode() {
  to_worker_.reset();
  if (srun_ && is_alive() && hello_.host.empty()) kill(*srun_, SIGTERM);
  while (is_alive() && readable(fd(), 10'000)) receive();
  kill_srun();
  if (srun_) waitpid(*srun_, nullptr, 0);
}

void WorkerNode::kill_srun() {
  if (srun_ && is_alive()) kill(*srun_, SIGKILL);
  from_worker_.reset();
}

std::vector<Frame> WorkerNode::receive() {
  if (!received_.read_from(fd())) from_worker_.reset();
  std::vector<Frame> frames;
  while (auto frame = received_.next()) frames.push_back(std::move(*frame));
  return frames;
}

bool WorkerNode::flush() {
  if (!is_alive()) unsent_.clear();
  if (unsent_.empty()) return false;
  const ssize_t written = write(to_worker_.get(), unsent_.data(), unsent_.size());
  if (written > 0) unsent_.erase(0, static_cast<size_t>(written));
  if (written < 0 && errno != EAGAIN && errno != EINTR) unsent_.clear();
  return !unsent_.empty();
}

void WorkerNode::open(Hello hello, const Amounts& limit) {
  hello_ = std::move(hello);
  hello_.capacity.slots = limit.slots;
  hello_.capacity.cpus = std::min(hello_.capacity.cpus, limit.cpus);
  hello_.capacity.mem = std::min(hello_.capacity.mem, limit.mem);
  room_ = hello_.capacity;
}

// A task that takes a whole GPU also takes that GPU's memory from the tasks that want shares.
Amounts WorkerNode::demand(Amounts needs) const {
  if (needs.gpus > 0 && !hello_.gpu_sizes.empty()) needs.gpu_mem = needs.gpus * std::ranges::min(hello_.gpu_sizes);
  return needs;
}

bool WorkerNode::could_fit(const Amounts& needs) const { return is_alive() && demand(needs).fits_in(capacity()); }

}  // namespace tu::run
