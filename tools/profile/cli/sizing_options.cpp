// Declares the subcommands fit and predict, and checks predict's options against each other.
#include <algorithm>

#include "cli/options.h"
#include "task/task_options.h"

namespace tu::profile {
namespace {

void also_size(const std::string& keys, PredictOptions& wanted) {
  for (const std::string_view key : split(keys, ',')) {
    if (!is_one_of(key, {"cpus", "gpu_mem", "mem", "time"}))
      throw usage_error(quote(key) + " cannot be sized; give cpus, gpu_mem or both");
    wanted.size_cpus = wanted.size_cpus || key == "cpus";
    wanted.size_gpu_mem = wanted.size_gpu_mem || key == "gpu_mem";
  }
}

}  // namespace

void declare_sizing(cli::Command& profile, Options& options) {
  cli::Command& fit =
      profile.subcommand("fit", "Show each kind's model, and how well it does.", "profile fit run.jsonl");
  declare_risk(fit, options);
  fit.flag("--json", options.json, "write JSON");
  declare_log_input(fit, options);

  PredictOptions& wanted = options.predict;
  cli::Command& predict = profile.subcommand("predict", "Size one task, a stream of tasks, or a whole run.",
                                             "size=$(profile predict --history run.jsonl --kind align) &&\n"
                                             "           sbatch $size job.sh");
  predict.operands("[TASKS...]", wanted.task_files);
  predict.texts("--history", "LOG", options.selection.files, "the records to learn from (required)");
  predict.text("--kind", "KIND", wanted.task.kind, "print sbatch flags for one task of this kind");
  declare_features(predict, wanted.task);
  predict.option("--input", "FILE", "add the file's size to the numeric input_bytes",
                 [&wanted](const std::string& path) { add_input_size(path, wanted.task.numerics); });
  predict.integer("--slots", wanted.slots, 1, 100'000, "print sbatch flags for the whole run at -j N");
  predict.option("--size", "KEYS", "also size cpus, gpu_mem or both",
                 [&wanted](const std::string& keys) { also_size(keys, wanted); });
  predict.flag("--overwrite", wanted.overwrite, "also replace the requests that tasks already have");
  declare_risk(predict, options);
  predict.size("--headroom", wanted.headroom, Bare::refused,
               "add this much memory (default: 200M in sbatch flags, otherwise 0)");
  predict.size("--default-mem", wanted.default_mem, Bare::refused, "the memory for a task with no usable history");
  predict.duration("--default-time", wanted.default_time, Bare::refused, "the time for a task with no usable history");
  declare_filters(predict, options.selection, false);
}

void check_prediction(const Selection& history, PredictOptions& wanted) {
  const bool filters = wanted.task.kind.empty() && !wanted.slots;
  if (history.files.empty()) throw usage_error("predict needs --history LOG");
  if (!wanted.task.kind.empty() && wanted.slots)
    throw usage_error("--kind sizes one task and --slots a whole run; give only one of them");
  if (wanted.slots && (wanted.size_cpus || wanted.size_gpu_mem))
    throw usage_error("--size does not go with --slots, which sizes the CPUs itself; leave it out");
  if (!filters && !wanted.task_files.empty())
    throw usage_error("with --kind or --slots, no tasks are read; to learn from a log, put --history before it");
  if (wanted.default_mem == 0 || wanted.default_time == Micros(0))
    throw usage_error("a default of 0 would ask Slurm for everything; give a larger one");
  if (filters && wanted.task_files.empty()) wanted.task_files = {"-"};
  if (std::ranges::count(history.files, "-") > 0 && std::ranges::count(wanted.task_files, "-") > 0) {
    throw usage_error("the history and the tasks cannot both come on stdin; put one of them in a file");
  }
}

}  // namespace tu::profile
