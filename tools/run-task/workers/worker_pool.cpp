#include "workers/worker_pool.h"

#include <algorithm>
#include <numeric>

#include "slurm/requests.h"
#include "sys/environment.h"

namespace tu::run {

static bool suits(const WorkerNode& node, const Task& task, const Amounts& needs) {
  if (!node.could_fit(needs)) return false;
  const auto is_large_enough = [&task](int64_t size) { return size >= task.resources.gpu_mem.value_or(0); };
  return std::ranges::count_if(node.hello().gpu_sizes, is_large_enough) >= task.resources.gpu_count();
}

// A step is counted against the whole allocation, so that the workers leave as many CPUs idle.
Amounts PoolOptions::needs_of(const Task& task) const {
  const Resources& wanted = task.resources;
  const int64_t cpus = int64_t{wanted.cpus.value_or(1)} * wanted.ranks.value_or(1);
  if (becomes_a_step(task)) return {slots ? 1 : cpus};
  return {slots ? 1 : cpus, wanted.cpus.value_or(0), wanted.gpu_mem ? 0 : wanted.gpu_count(), wanted.mem.value_or(0),
          wanted.gpu_count() * std::min(wanted.gpu_mem.value_or(0), kLargestAmount / kMostGpus)};
}

static void warn_of_missing_cpus(const std::deque<WorkerNode>& nodes, const std::vector<int64_t>& cpus) {
  for (size_t place = 0; place < nodes.size(); ++place) {
    const int64_t given = nodes[place].capacity().cpus;
    if (given == 0 || given >= cpus[place]) continue;
    return cli::warn(sformat(
        "Slurm has bound the worker on {} to {} of its {} CPUs; --slurm-arg=--cpu-bind=none gives it all of them",
        nodes[place].hello().host, given, cpus[place]));
  }
}

WorkerPool::WorkerPool(PoolOptions options, Settings settings, const Log& log, SlurmClient& slurm, Executor& signals)
    : options_(std::move(options)), slurm_(slurm) {
  settings.returns_records = true;
  settings.stdout_to_stderr = false;
  settings.erase_progress = false;
  if (settings.deadline) deadline_ = Clock::now() + (*settings.deadline - since_epoch());
  raise_descriptor_limit();
  const std::vector<AllocatedNode> allocated = slurm.nodes();
  for (const Strings& step : worker_steps(allocated))
    nodes_.emplace_back(slurm.start_worker(step + options_.slurm_args + worker_command(), log.fd()), settings);
  std::vector<int64_t> cpus(allocated.size());
  std::ranges::transform(allocated, cpus.begin(), &AllocatedNode::cpus);
  await_hellos(cpus, signals);
  const size_t alive = std::ranges::count_if(nodes_, [](const WorkerNode& node) { return node.capacity().cpus > 0; });
  if (signals.cancellation() != 0) die_by(signals.cancellation());
  none_started_in_time_ = alive == 0 && Clock::now() >= deadline_;
  if (alive == 0 && !none_started_in_time_)
    throw Error(ErrorKind::system, "no worker could be started; see srun's messages above, or leave out --workers");
  if (alive < nodes_.size())
    cli::warn(sformat("only {} of {} started, so the tasks run on fewer nodes; see srun's messages above", alive,
                      counted(nodes_.size(), "worker")));
  warn_of_missing_cpus(nodes_, cpus);
}

Amounts WorkerPool::limit_for(const std::vector<int64_t>& cpus, size_t node) const {
  const int64_t all = std::accumulate(cpus.begin(), cpus.end(), int64_t{0});
  const int64_t for_the_node =
      env_integer("SLURM_MEM_PER_NODE").value_or(env_integer("SLURM_MEM_PER_CPU").value_or(0) * cpus[node]);
  return {.slots = options_.slots ? divide_up(*options_.slots * cpus[node], all) : cpus[node],
          .cpus = cpus[node],
          .mem = for_the_node > 0 ? for_the_node * kMiB : kLargestAmount};
}

// Once one worker has answered, the rest get another minute, or half the time that is left. srun says why it waits.
void WorkerPool::await_hellos(const std::vector<int64_t>& cpus, Executor& signals) {
  Clock::time_point give_up_at = deadline_;
  while (signals.cancellation() == 0 && Clock::now() < give_up_at) {
    std::vector<int> silent;
    for (size_t place = 0; place < nodes_.size(); ++place) {
      WorkerNode& node = nodes_[place];
      for (const Frame& frame : node.is_alive() && node.hello().host.empty() ? node.receive() : std::vector<Frame>()) {
        if (frame.type == FrameType::hello) node.open(wire::decode<Hello>(frame.body), limit_for(cpus, place));
        const Clock::time_point now = Clock::now();
        give_up_at =
            std::min(give_up_at, now + std::min<Clock::duration>(std::chrono::minutes(1), (deadline_ - now) / 2));
      }
      if (node.is_alive() && node.hello().host.empty()) silent.push_back(node.fd());
    }
    if (silent.empty()) return;
    signals.wait(silent, 20);
  }
}

Amounts WorkerPool::capacity() const {
  Amounts total;
  for (const WorkerNode& node : nodes_) total.add(node.capacity());
  if (options_.slots) total.slots = *options_.slots;
  return total;
}

bool WorkerPool::could_run(const Task& task, const Amounts& needs) const {
  if (none_started_in_time_) return true;
  if (options_.becomes_a_step(task)) return needs.fits_in(capacity());
  return std::ranges::any_of(nodes_, [&](const WorkerNode& node) { return suits(node, task, needs); });
}

std::optional<size_t> WorkerPool::place(const Task& task, const Amounts& needs, std::vector<bool>& reserved) const {
  std::optional<size_t> best;
  std::tuple<bool, int64_t, int64_t> best_rank;
  for (size_t place = 0; place < nodes_.size(); ++place) {
    const WorkerNode& node = nodes_[place];
    if (reserved[place] || !suits(node, task, needs)) continue;
    // A task that needs no GPU avoids the nodes whose GPUs are free.
    const bool wants_gpus = task.resources.gpu_count() > 0;
    const std::tuple rank(node.has_room_for(needs), wants_gpus ? 0 : -node.room().gpus, node.room().slots);
    if (best && rank <= best_rank) continue;
    best = place;
    best_rank = rank;
  }
  if (!best || std::get<0>(best_rank)) return best;
  reserved[*best] = true;
  return std::nullopt;
}

}  // namespace tu::run
