#include "formats/sacct_steps.h"

#include <algorithm>
#include <map>

#include "formats/node_list.h"
#include "record/slurm_state.h"

namespace tu::profile {

// Slurm routinely cancels a job's extern step, so a kill that was not for memory counts only in a numbered step.
void SacctSteps::note_ending(const SacctFields& step, bool is_numbered) {
  const std::string_view state = step.text("state");
  const int signal = step.exit_and_signal().second;
  Record ending;
  if (is_slurm_state(state)) apply_slurm_state(state, 0, signal, ending);
  if (ending.status == Status::oom) {
    ++steps_out_of_memory_;
    kill_ = sformat("Slurm ended its step {} for using too much memory", step.id());
    return;
  }
  if (!is_numbered || !kill_.empty()) return;
  if (ending.status == Status::timeout) {
    kill_ = sformat("Slurm ended its step {} at a time limit", step.id());
  } else if (signal != 0) {
    kill_ = sformat("its step {} was killed by signal {}", step.id(), signal);
  } else if (ending.status == Status::cancelled || (ending.status == Status::failed && ending.error.type != "exit")) {
    kill_ = sformat("its step {} was killed, and is {}", step.id(), state);
  }
}

void SacctSteps::add_gpu_use(const SacctFields& step, int tasks) {
  const auto mem = step.tres("tresusageinmax", "gres/gpumem");
  const auto mean_mem = step.tres("tresusageinave", "gres/gpumem")
                            .value_or(step.tres("tresusageintot", "gres/gpumem").value_or(0) / tasks);
  const auto each =
      step.tres("tresusageinave", "gres/gpuutil").value_or(step.tres("tresusageinmax", "gres/gpuutil").value_or(0));
  const int64_t percent =
      step.tres("tresusageintot", "gres/gpuutil").value_or(std::min<int64_t>(each, INT32_MAX) * tasks);
  if (mem.value_or(mean_mem) > 0 || percent > 0)
    gpu_steps_.push_back({mem.value_or(mean_mem), percent, tasks, step.duration("elapsed")});
}

// MaxRSS is the memory of the step's largest task, and the tasks on one node add up.
void SacctSteps::add(const SacctFields& step) {
  const std::string_view id = step.id();
  const std::string_view name = id.find('.') == std::string_view::npos ? "" : id.substr(id.find('.') + 1);
  const bool is_numbered = !name.empty() && is_digit(name[0]);
  const bool is_script = name == "batch" || name == "interactive" ||
                         (!is_numbered && is_one_of(step.text("jobname"), {"batch", "interactive"}));
  note_ending(step, is_numbered);
  const int nodes = step.nodes();
  const int tasks = std::max(step.count("ntasks"), 1);
  for (const auto& [heading, total] :
       {std::pair("maxdiskread", &read_bytes_), std::pair("maxdiskwrite", &write_bytes_)}) {
    if (const auto bytes = step.size(heading); bytes && tasks == 1) *total = capped_sum(total->value_or(0), *bytes);
  }
  add_gpu_use(step, tasks);
  if (is_numbered) most_tasks_ = std::max(most_tasks_, tasks);
  const int64_t largest = step.size("maxrss").value_or(0);
  if (largest == 0) return;
  const int64_t summed = nodes == 1 ? step.tres("tresusageintot", "mem").value_or(0) : 0;
  const double on_one_node = static_cast<double>(largest) * static_cast<double>(divide_up(tasks, nodes));
  MemoryUse use{.nodes = std::string(step.text("nodelist")),
                .mem = summed >= largest ? summed : to_amount(on_one_node).value_or(kLargestAmount)};
  if (is_script) {
    script_ = std::move(use);
    return;
  }
  if (is_numbered) {
    use.start = step.moment("start");
    use.end = step.moment("end");
    if (const auto elapsed = step.duration("elapsed"); use.start && !use.end && elapsed)
      use.end = *use.start + *elapsed;
  }
  steps_.push_back(std::move(use));
}

// Steps that ran at the same time add up; otherwise the largest counts.
int64_t SacctSteps::peak_of(const std::vector<const MemoryUse*>& steps) {
  int64_t peak = 0;
  std::map<Micros, double> changes;
  for (const MemoryUse* step : steps) {
    peak = std::max(peak, step->mem);
    if (!step->start || step->end <= step->start) continue;
    changes[*step->start] += static_cast<double>(step->mem);
    changes[*step->end] -= static_cast<double>(step->mem);
  }
  double held = 0;
  for (const auto& [when, change] : changes) {
    held += change;
    peak = std::max(peak, to_amount(held).value_or(0));
  }
  return peak;
}

// Returns the memory of the fullest node. Where two ranges of nodes overlap, one begins inside the other, so only the
// first node of each list is examined. The batch script adds to all the steps that may be on its node.
int64_t SacctSteps::memory_needed() const {
  std::map<std::string_view, std::vector<const MemoryUse*>> by_list;
  for (const MemoryUse& step : steps_) by_list[step.nodes].push_back(&step);
  constexpr size_t kMostWideLists = 1000;  // Each is compared with every other list.
  std::vector<std::pair<std::string_view, NodeList>> wide_lists;
  for (const auto& [list, steps] : by_list) {
    if (NodeList nodes(list); nodes.size() > 1 && wide_lists.size() < kMostWideLists)
      wide_lists.emplace_back(list, std::move(nodes));
  }
  int64_t peak = script_ ? script_->mem : 0;
  for (const auto& [list, own_steps] : by_list) {
    const NodeList nodes(list);
    const std::string& first = nodes.first();
    std::vector<const MemoryUse*> steps = own_steps;
    for (const auto& [other, other_nodes] : wide_lists) {
      if (other != list && other_nodes.holds(first)) std::ranges::copy(by_list.at(other), std::back_inserter(steps));
    }
    peak = std::max(peak, peak_of(steps));
    if (!script_ || !(list.empty() || script_->nodes.empty() || nodes.holds(script_->nodes))) continue;
    const bool is_on_first = nodes.size() == 1 || script_->nodes == first;
    peak = std::max(peak, capped_sum(peak_of(is_on_first ? steps : own_steps), script_->mem));
  }
  return peak;
}

void SacctSteps::complete_gpu_use(Record& record) const {
  const int gpus = std::max(record.requested.gpus.value_or(1), 1);
  for (const GpuUse& step : gpu_steps_) {
    if (step.mem > 0)
      record.gpu_mem_bytes =
          std::max<int64_t>(record.gpu_mem_bytes.value_or(0), step.mem / std::max(gpus / step.tasks, 1));
    const double part = step.elapsed && record.wall > Micros(0) ? seconds(*step.elapsed) / seconds(*record.wall) : 1;
    record.gpu_busy =
        std::min(record.gpu_busy.value_or(0) + part * static_cast<double>(step.percent) / 100 / gpus, 1.0);
  }
}

void SacctSteps::complete(Record& record) const {
  record.read_bytes = read_bytes_;
  record.write_bytes = write_bytes_;
  if (script_ || !steps_.empty()) {
    record.mem_bytes = memory_needed();
    record.mem_method = "sacct";
    // The figure includes the file cache under cgroup v2, and sacct does not say which version the cluster has.
    record.mem_may_include_cache = true;
  }
  if (most_tasks_ > 1) record.requested.ranks = most_tasks_;
  complete_gpu_use(record);
  if (steps_out_of_memory_ == 0) {
    if (!kill_.empty() && record.status == Status::ok) record.warnings.push_back(kill_);
    return;
  }
  if (record.status == Status::oom) return;
  if (record.status == Status::signaled || (record.status == Status::failed && record.error.type == "exit")) {
    record.set_outcome(Status::oom, "oom", kill_);
  } else {
    record.warnings.push_back(kill_);
    record.oom_kills = steps_out_of_memory_;  // Sizing then takes the memory for a lower bound.
  }
}

}  // namespace tu::profile
