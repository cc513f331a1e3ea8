// Sizes one job for a whole graph, by playing a recorded run again through run-task's own scheduler.
#include "analysis/replay.h"
#include "cli/program.h"
#include "error/error.h"
#include "sizing/predict.h"
#include "task/slurm_request.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr double kPadding = 1.25;

}  // namespace

void predict_allocation(const Selection& history_selection, const PredictOptions& options, Output& out) {
  const History history = History::read(history_selection);
  const Links links = link_items(history);
  const std::vector<Run> runs = find_runs(history, links);
  if (runs.empty()) throw data_error("the history has no records");
  const Run& run = fullest_run(runs);
  if (runs.size() > 1)
    cli::say(sformat("sizing the run with the most tasks, {}; --run chooses another",
                     printable(history.text(run.id).substr(0, 8))));

  Replay replay(history, links, run);
  size_t incomplete = 0;
  for (size_t task = 0; task < run.outermost.size(); ++task) {
    const Item& item = history[run.outermost[task]];
    if (item.wall == kUnknown || item.mem == kUnknown || !counts_as_success(item.status)) ++incomplete;
    // run-task packs by what a task says that it needs, which may be more than it used.
    const int64_t memory = std::max({item.mem, item.requested_mem, int64_t{0}});
    replay.estimates[task] = {{1, std::max(item.cpus, 1), item.gpu_count, memory}, replay.times[task]};
  }
  Amounts capacity = kBoundless;
  capacity.slots = options.slots.value_or(1);
  const Played played = replay.play(capacity);
  if (played.peak.mem == 0 && !options.default_mem)
    throw data_error("the run has no memory figures (--default-mem stands in)");
  if (run.work == 0 && !options.default_time) throw data_error("the run has no times (--default-time stands in)");
  if (incomplete > 0)
    cli::warn(counted(incomplete, "attempt") + " did not succeed or lack a figure, so this may be too little");

  const auto padded = [](int64_t amount) {
    return to_amount(static_cast<double>(amount) * kPadding).value_or(kLargestAmount);
  };
  const int64_t memory = played.peak.mem > 0
                             ? capped_sum(padded(played.peak.mem), options.headroom.value_or(kStepDaemonHeadroom))
                             : options.default_mem.value_or(0);
  out << sformat(
      "--nodes=1 --ntasks=1 --cpus-per-task={}{} --mem={} --time={}\n", played.peak.cpus,
      played.peak.gpus > 0 ? sformat(" --gres=gpu:{}", played.peak.gpus) : "", slurm_memory(memory),
      slurm_time(run.work > 0 ? Micros(padded(played.time.count())) : options.default_time.value_or(Micros(0))));
}

}  // namespace tu::profile
