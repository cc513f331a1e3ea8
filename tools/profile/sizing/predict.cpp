#include "sizing/predict.h"

#include <algorithm>
#include <set>

#include "cli/program.h"
#include "json/json_text.h"
#include "sizing/cpus.h"
#include "sizing/input_sizes.h"
#include "task/kind.h"
#include "task/slurm_request.h"
#include "task/task_reader.h"
#include "text/text.h"

namespace tu::profile {
namespace {

class Predictor {
 public:
  Predictor(const Selection& history, const PredictOptions& options)
      : options_(options), usage_(UsageHistory::read(history, std::bind_front(&OutputSizes::add, &outputs_))) {}

  int64_t memory(const Task& task, int64_t headroom) {
    const auto bytes = bound(task, Resource::memory, options_.default_mem.has_value());
    return bytes ? capped_sum(to_amount(*bytes).value_or(kLargestAmount), headroom) : options_.default_mem.value_or(0);
  }

  Micros time(const Task& task) {
    constexpr double kLongest = 36500.0 * 86400;
    const auto taken = bound(task, Resource::time, options_.default_time.has_value());
    return taken ? Micros(to_amount(std::min(*taken, kLongest) * 1e6).value_or(0))
                 : options_.default_time.value_or(Micros(0));
  }

  // Returns nothing where the history has no CPU use. A task that used all of its CPUs never gets fewer.
  std::optional<int> cpus(const Task& task) {
    const UsageHistory::Group group = group_of(task);
    const auto [known, is_new] = cpu_needs_.try_emplace(group);
    if (is_new) {
      Uses uses = usage_.uses(group, Resource::cpus);
      if (uses.empty()) uses = usage_.uses_of_kind(group.first, Resource::cpus);
      if (!uses.empty()) known->second.emplace(std::move(uses), options_.risk);
    }
    if (!known->second) {
      warnings_.insert(sformat("{}: no usable history of CPU use, so cpus is not set", group_title(group)));
      return std::nullopt;
    }
    const CpuNeed need = known->second->for_task(task.numerics);
    const int saturated = usage_.cpus_saturated_by(task.name);
    const bool may_use_more = need.may_use_more || saturated > need.cpus;
    return std::max({need.cpus, saturated, may_use_more ? task.resources.cpus.value_or(0) : 0});
  }

  // Returns nothing for a task that uses no GPU.
  std::optional<int64_t> gpu_memory(const Task& task) {
    if (task.resources.gpus == 0) return std::nullopt;
    const UsageHistory::Group group = group_of(task);
    if (!choice_for(group, Resource::gpu_memory).model) {
      if (task.resources.gpu_count() > 0)
        warnings_.insert(sformat("{}: no usable history of GPU memory, so gpu_mem is not set", group_title(group)));
      return std::nullopt;
    }
    const auto bytes = bound(task, Resource::gpu_memory, options_.default_mem.has_value());
    return bytes ? std::optional(to_amount(*bytes).value_or(kLargestAmount)) : std::nullopt;
  }

  void add_input_sizes(std::vector<Task>& tasks) {
    if (const size_t estimated = profile::add_input_sizes(tasks, outputs_, options_.risk); estimated > 0) {
      cli::warn(
          sformat("for {}, inputs that do not exist yet were estimated from the history of the tasks that make them",
                  counted(estimated, "task")));
    }
  }

  // If the history has no runs of the task's kind, the kind that an earlier release gave its command is used.
  std::string kind_of(const Task& task) {
    if (task.kind.empty() && task.cmd.empty()) return usage_.kind_for(task.name);
    std::string kind = tu::kind_of(task);
    if (usage_.has_runs_of(kind)) return kind;
    const MainProgram program = main_program(task.cmd.empty() ? CommandLine{{kind}, true} : task.cmd);
    for (const std::string& wider : program.kind() == kind ? Strings{program.name, program.first_program} : Strings()) {
      if (!usage_.may_be_a_former_kind(wider)) continue;
      warnings_.insert(
          sformat("{}: there are no runs of this kind, so those of {} are used; the risk cannot be promised",
                  printable(kind), quote(wider)));
      return wider;
    }
    return kind;
  }

  void say_warnings() const {
    size_t said = 0;
    for (auto warning = warnings_.begin(); warning != warnings_.end() && said < 20; ++warning, ++said)
      cli::warn(*warning);
    if (said < warnings_.size()) cli::warn(sformat("{} more warnings are not shown", warnings_.size() - said));
  }

 private:
  struct Choice {
    std::shared_ptr<const Model> model;  // null if there is no history
    double floor = 0;
  };

  std::shared_ptr<const Model> model_of_kind(const std::string& kind, Resource resource) {
    const auto [entry, is_new] = by_kind_.try_emplace({kind, resource});
    const Uses all = is_new ? usage_.uses_of_kind(kind, resource) : Uses();
    if (!all.empty()) entry->second = std::make_shared<Model>(all, options_.risk);
    return entry->second;
  }

  // A group with enough runs has its own model. Otherwise it gets its kind's, but never less than it has itself used.
  Choice choose(const UsageHistory::Group& group, Resource resource) {
    const size_t needed = runs_needed(options_.risk);
    const Uses own = usage_.uses(group, resource);
    Choice choice;
    const auto wide = own.size() < needed ? model_of_kind(group.first, resource) : nullptr;
    const bool widen = wide && wide->runs() > own.size() && (own.empty() || wide->is_calibrated());
    choice.model = widen ? wide : own.empty() ? nullptr : std::make_shared<Model>(own, options_.risk);
    for (const Use* use : widen ? own : Uses())
      choice.floor = std::max(choice.floor, use->used * (use->at_least ? kBeyondLowerBound : 1.25));
    if (choice.model && (widen || !choice.model->is_calibrated())) {
      warnings_.insert(sformat("{}: the risk cannot be promised from {} ({} are needed); using {}", group_title(group),
                               counted(own.size(), "run"), needed,
                               widen                               ? "all runs of its kind"
                               : choice.model->bound().is_padded() ? "a padded maximum"
                                                                   : "a wider margin"));
    }
    return choice;
  }

  UsageHistory::Group group_of(const Task& task) { return usage_.group_for(kind_of(task), task.categories); }

  const Choice& choice_for(const UsageHistory::Group& group, Resource resource) {
    auto known = choices_.find({group, resource});
    if (known == choices_.end()) known = choices_.emplace(std::pair(group, resource), choose(group, resource)).first;
    return known->second;
  }

  std::optional<double> bound(const Task& task, Resource resource, bool has_default) {
    const UsageHistory::Group group = group_of(task);
    const Choice& choice = choice_for(group, resource);
    try {
      if (!choice.model) {
        const Strings kinds = usage_.kinds();
        const std::vector<std::string_view> others(kinds.begin(), kinds.end());
        throw data_error(sformat("no usable history of {}{}", name_of(resource),
                                 std::ranges::count(kinds, group.first) > 0 ? "" : suggestion(group.first, others)));
      }
      if (!task.numerics.empty() && choice.model->numerics().empty())
        warnings_.insert(
            sformat("{}: the task's numerics are not used, because too few past runs have any; record them with "
                    "run-task --numeric",
                    group_title(group)));
      Strings notes;
      const double value = choice.model->bound_for(task.numerics, &notes);
      for (const std::string& note : notes)
        warnings_.insert(sformat("{}: {}; the risk cannot be promised", group_title(group), note));
      return std::max({value, choice.floor, usage_.most_used_with_same_categories(group.first, task, resource)});
    } catch (const Error& error) {
      const std::string problem = error.at(group.first.empty() ? "a task with no kind" : group_title(group)).what();
      if (!has_default) throw data_error(problem + " (or give --default-mem and --default-time to use instead)");
      warnings_.insert(problem + (resource == Resource::gpu_memory ? "; gpu_mem is not set" : "; using the default"));
      return std::nullopt;
    }
  }

  const PredictOptions& options_;
  OutputSizes outputs_;
  UsageHistory usage_;
  std::map<UsageHistory::Group, std::optional<CpuNeeds>> cpu_needs_;
  std::map<std::pair<UsageHistory::Group, Resource>, Choice> choices_;
  std::map<std::pair<std::string, Resource>, std::shared_ptr<const Model>> by_kind_;
  std::set<std::string> warnings_;
};

std::string sized(std::string line, const Task& task, const PredictOptions& options, Predictor& predictor) {
  const auto lacks = [&options](const auto& own) { return options.overwrite || !own; };
  const auto set_text = [&line](std::string_view key, const std::string& text) {
    line = with_member(line, key, sformat("\"{}\"", text));
  };
  const Resources& own = task.resources;
  if (lacks(own.mem)) set_text("mem", slurm_memory(predictor.memory(task, options.headroom.value_or(0))));
  if (lacks(own.time)) set_text("time", sformat("{}s", whole_seconds(predictor.time(task))));
  if (const auto cpus = options.size_cpus && lacks(own.cpus) ? predictor.cpus(task) : std::nullopt)
    line = with_member(line, "cpus", std::to_string(*cpus));
  if (const auto bytes = options.size_gpu_mem && lacks(own.gpu_mem) ? predictor.gpu_memory(task) : std::nullopt)
    set_text("gpu_mem", slurm_memory(*bytes));
  return line;
}

}  // namespace

void predict_one(const Selection& history, const PredictOptions& options, Output& out) {
  Predictor predictor(history, options);
  const int64_t memory = predictor.memory(options.task, options.headroom.value_or(kStepDaemonHeadroom));
  std::string flags = sformat("--mem={} --time={}", slurm_memory(memory), slurm_time(predictor.time(options.task)));
  if (const auto cpus = options.size_cpus ? predictor.cpus(options.task) : std::nullopt)
    flags += sformat(" --cpus-per-task={}", *cpus);
  if (const auto bytes = options.size_gpu_mem ? predictor.gpu_memory(options.task) : std::nullopt)
    cli::warn(sformat("sbatch has no flag for GPU memory; choose a GPU with at least {}", slurm_memory(*bytes)));
  out << flags << '\n';
  predictor.say_warnings();
}

void predict_stream(const Selection& history, const PredictOptions& options, Output& out) {
  Predictor predictor(history, options);
  constexpr std::string_view kHint = "for one job's sbatch flags, give --kind";
  struct Line {
    std::string text;
    std::string place;
  };
  std::vector<Line> given;
  std::vector<Task> tasks;
  for (const std::string& file : options.task_files) {
    if (file == "-" && isatty(STDIN_FILENO) != 0) cli::say(sformat("reading tasks from the terminal; {}", kHint));
    TextInput input(file);
    read_task_lines(input, [&](const Json& object, std::string_view text) {
      Task& task = tasks.emplace_back(parse_task(object, options.task));
      task.kind = predictor.kind_of(task);
      given.push_back({std::string(text), input.where().text()});
    });
  }
  predictor.add_input_sizes(tasks);
  std::string lines;
  for (size_t i = 0; i < tasks.size(); ++i) {
    try {
      lines.append(sized(std::move(given[i].text), tasks[i], options, predictor)).append("\n");
    } catch (const Error& error) {
      throw error.at(given[i].place);
    }
  }
  predictor.say_warnings();
  const auto states_both = [](const Task& task) { return task.resources.mem && task.resources.time; };
  if (const auto kept = std::ranges::count_if(tasks, states_both); kept > 0 && !options.overwrite)
    cli::say(sformat("keeping the memory and time of {} as stated; --overwrite replaces them", counted(kept, "task")));
  if (lines.empty()) cli::warn(sformat("there were no tasks to size; {}", kHint));
  out.put_directly(lines);
}

}  // namespace tu::profile
