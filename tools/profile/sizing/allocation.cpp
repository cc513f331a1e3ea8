// Sizes one job for a whole graph, by playing a recorded run again through run-task's own scheduler.
#include <unordered_map>

#include "analysis/replay.h"
#include "cli/program.h"
#include "error/error.h"
#include "sizing/predict.h"
#include "sizing/usage_history.h"
#include "task/slurm_request.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr double kPadding = 1.25;

int64_t times(int64_t amount, double factor) {
  return amount == kUnknown ? kUnknown : to_amount(static_cast<double>(amount) * factor).value_or(kLargestAmount);
}

struct Need {
  int64_t time = kUnknown;
  int64_t mem = kUnknown;

  void raise_to(const Need& other) {
    time = std::max(time, other.time);
    mem = std::max(mem, other.mem);
  }
};

// Finds what a task needs in order to succeed, for tasks that failed or never ran in the run that is replayed.
class NeedsOfSuccess {
 public:
  explicit NeedsOfSuccess(const History& history) {
    for (const Item& item : history.items()) {
      if (!counts_as_success(item.status)) continue;
      by_name_[item.name].raise_to({item.wall, item.mem});
      if (item.kind != 0) by_kind_[item.kind].raise_to({item.wall, item.mem});
    }
  }

  // Returns the most that a success of the task has needed, or else the most that a success of its kind has.
  Need of(const Item& item) const {
    if (const auto own = by_name_.find(item.name); own != by_name_.end()) return own->second;
    const auto of_kind = by_kind_.find(item.kind);
    return of_kind != by_kind_.end() ? of_kind->second : Need();
  }

 private:
  std::unordered_map<Node, Need> by_name_;
  std::unordered_map<Node, Need> by_kind_;
};

// Gives each task of the replay the time and the memory with which it would succeed. Returns how many are unknown.
size_t set_needs(const History& history, const Run& run, Replay& replay) {
  const NeedsOfSuccess successes(history);
  std::unordered_map<Node, int> last_attempts;
  for (const Index index : run.outermost)
    last_attempts[history[index].name] = std::max(last_attempts[history[index].name], history[index].attempt);
  size_t unknown = 0;
  for (size_t task = 0; task < run.outermost.size(); ++task) {
    const Item& item = history[run.outermost[task]];
    Need need{item.wall, item.mem};
    if (!counts_as_success(item.status) && item.attempt == last_attempts[item.name]) {
      const Need of_success = successes.of(item);
      unknown += of_success.time == kUnknown || of_success.mem == kUnknown ? 1 : 0;
      if (item.status == Status::timeout) need.time = times(need.time, kBeyondLowerBound);
      if (item.status == Status::oom) need.mem = times(std::max(need.mem, item.requested_mem), kBeyondLowerBound);
      need.raise_to(of_success);
    } else if (counts_as_success(item.status) && (need.time == kUnknown || need.mem == kUnknown)) {
      ++unknown;
    }
    // run-task packs by what a task says that it needs, which may be more than it used.
    const int64_t memory = std::max({need.mem, item.requested_mem, int64_t{0}});
    replay.times[task] = Micros(std::max<int64_t>(need.time, 0));
    replay.estimates[task] = {{1, std::max(item.cpus, 1), item.gpu_count, memory}, replay.times[task]};
  }
  return unknown;
}

}  // namespace

void predict_allocation(const Selection& history_selection, const PredictOptions& options, Output& out) {
  const History history = History::read(history_selection);
  const Links links = link_items(history);
  const std::vector<Run> runs = find_runs(history, links);
  if (runs.empty()) throw data_error("the history has no records; check --history and the options that select records");
  const Run& run = run_with_most_tasks(runs);
  if (runs.size() > 1)
    cli::say(sformat("sizing the run with the most tasks, {}; --run chooses another",
                     printable(history.text(run.id).substr(0, 8))));

  Replay replay(history, links, run);
  const size_t unknown = set_needs(history, run, replay);
  Amounts capacity = kUnlimited;
  capacity.slots = options.slots.value_or(1);
  const ReplayResult played = replay.play(capacity);
  const bool has_times = played.time > Micros(0);
  if (played.peak.mem == 0 && !options.default_mem)
    throw data_error("the run has no memory figures; give --default-mem");
  if (!has_times && !options.default_time) throw data_error("the run has no times; give --default-time");
  if (unknown > 0) {
    cli::warn(
        sformat("the history does not show the time or the memory with which {} would succeed, so this may be "
                "too little; size it again after a run that succeeds",
                counted(unknown, "task")));
  }

  const int64_t memory =
      played.peak.mem > 0 ? capped_sum(times(played.peak.mem, kPadding), options.headroom.value_or(kStepDaemonHeadroom))
                          : options.default_mem.value_or(0);
  out << sformat(
      "--nodes=1 --ntasks=1 --cpus-per-task={}{} --mem={} --time={}\n", played.peak.cpus,
      played.peak.gpus > 0 ? sformat(" --gres=gpu:{}", played.peak.gpus) : "", slurm_memory(memory),
      slurm_time(has_times ? Micros(times(played.time.count(), kPadding)) : options.default_time.value_or(Micros(0))));
}

}  // namespace tu::profile
