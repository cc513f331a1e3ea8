#include "sizing/predict.h"

#include <algorithm>
#include <set>

#include "base/json_text.h"
#include "base/text.h"
#include "cli/program.h"
#include "sizing/model.h"
#include "task/kind.h"
#include "task/slurm_request.h"
#include "task/task_reader.h"

namespace tu::profile {
namespace {

class Predictor {
 public:
  Predictor(const Selection& history, const PredictOptions& options)
      : options_(options), experience_(Experience::read(history)) {}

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

  std::string kind_of(const Task& task) const {
    return task.kind.empty() && task.cmd.empty() ? experience_.kind_for(task.name) : tu::kind_of(task);
  }

  void say_warnings() const {
    size_t said = 0;
    for (auto warning = warnings_.begin(); warning != warnings_.end() && said < 20; ++warning, ++said)
      cli::warn(*warning);
    if (said < warnings_.size()) cli::warn(sformat("and {} more", warnings_.size() - said));
  }

 private:
  struct Choice {
    std::shared_ptr<const Model> model;  // null if there is no history
    double floor = 0;
  };

  std::shared_ptr<const Model> model_of_kind(const std::string& kind, Resource resource) {
    const auto [entry, is_new] = by_kind_.try_emplace({kind, resource});
    const Uses all = is_new ? experience_.uses_of_kind(kind, resource) : Uses();
    if (!all.empty()) entry->second = std::make_shared<Model>(all, options_.risk);
    return entry->second;
  }

  // The group's own runs if they are enough; else all its kind's, but never below what the group itself has used.
  Choice choose(const Experience::Group& group, Resource resource) {
    const size_t needed = runs_needed(options_.risk);
    const Uses own = experience_.uses(group, resource);
    Choice choice;
    const auto wide = own.size() < needed ? model_of_kind(group.first, resource) : nullptr;
    const bool widen = wide && wide->runs() > own.size() && (own.empty() || wide->is_calibrated());
    choice.model = widen ? wide : own.empty() ? nullptr : std::make_shared<Model>(own, options_.risk);
    for (const Use* use : widen ? own : Uses())
      choice.floor = std::max(choice.floor, use->used * (use->at_least ? 1.5 : 1.25));
    if (choice.model && (widen || !choice.model->is_calibrated())) {
      warnings_.insert(sformat("{}: the risk cannot be promised from {} ({} are needed); using {}", group_title(group),
                               counted(own.size(), "run"), needed,
                               widen ? "all runs of its kind" : "a padded maximum"));
    }
    return choice;
  }

  std::optional<double> bound(const Task& task, Resource resource, bool has_default) {
    Experience::Group group{kind_of(task), task.categories};
    std::ranges::sort(group.second);
    auto known = choices_.find({group, resource});
    if (known == choices_.end()) known = choices_.emplace(std::pair(group, resource), choose(group, resource)).first;
    const Choice& choice = known->second;
    try {
      if (!choice.model) {
        const Strings kinds = experience_.kinds();
        const std::vector<std::string_view> others(kinds.begin(), kinds.end());
        throw data_error(sformat("no usable history of {}{}", name_of(resource),
                                 std::ranges::count(kinds, group.first) > 0 ? "" : suggestion(group.first, others)));
      }
      if (!task.numerics.empty() && choice.model->numerics().empty())
        warnings_.insert(
            sformat("{}: the history has too few numerics, so the task's are not used", group_title(group)));
      Strings notes;
      const double value = choice.model->bound_for(task.numerics, &notes);
      for (const std::string& note : notes)
        warnings_.insert(sformat("{}: {}; the risk cannot be promised", group_title(group), note));
      return std::max(value, choice.floor);
    } catch (const Error& error) {
      const std::string problem = error.at(group.first.empty() ? "a task with no kind" : group_title(group)).what();
      if (!has_default) throw data_error(problem + " (to go on without, give --default-mem and --default-time)");
      warnings_.insert(problem + "; using the default");
      return std::nullopt;
    }
  }

  const PredictOptions& options_;
  Experience experience_;
  std::map<std::pair<Experience::Group, Resource>, Choice> choices_;
  std::map<std::pair<std::string, Resource>, std::shared_ptr<const Model>> by_kind_;
  std::set<std::string> warnings_;
};

}  // namespace

void predict_one(const Selection& history, const PredictOptions& options, Output& out) {
  Predictor predictor(history, options);
  const int64_t memory = predictor.memory(options.task, options.headroom.value_or(kStepDaemonHeadroom));
  out << sformat("--mem={} --time={}\n", slurm_memory(memory), slurm_time(predictor.time(options.task)));
  predictor.say_warnings();
}

void predict_stream(const Selection& history, const PredictOptions& options, Output& out) {
  Predictor predictor(history, options);
  constexpr std::string_view kHint = "for one job's sbatch flags, give --kind";
  std::string lines;
  for (const std::string& file : options.task_files) {
    if (file == "-" && isatty(STDIN_FILENO) != 0) cli::say(sformat("reading tasks from the terminal; {}", kHint));
    TextInput input(file);
    read_task_lines(input, [&](Json object, std::string_view text) {
      const Task task = parse_task(object, options.task);
      std::string line(text);
      if (options.overwrite || !task.resources.mem) {
        line = with_member(line, "mem",
                           sformat("\"{}\"", slurm_memory(predictor.memory(task, options.headroom.value_or(0)))));
      }
      if (options.overwrite || !task.resources.time)
        line = with_member(line, "time", sformat("\"{}s\"", whole_seconds(predictor.time(task))));
      lines.append(line).append("\n");
    });
  }
  predictor.say_warnings();
  if (lines.empty()) cli::warn(sformat("there were no tasks to size; {}", kHint));
  out.put_directly(lines);
}

}  // namespace tu::profile
