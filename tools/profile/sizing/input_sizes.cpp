#include "sizing/input_sizes.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/program.h"
#include "sys/paths.h"
#include "task/file_links.h"
#include "task/task_options.h"
#include "task/task_paths.h"

namespace tu::profile {
namespace {

bool has_inputs(const Task& task) { return !task.inputs.empty() || !task.implied_inputs().empty(); }

class InputSizes {
 public:
  InputSizes(std::vector<Task>& tasks, OutputSizes& history, double risk)
      : tasks_(tasks), history_(history), risk_(risk) {}

  size_t run() {
    for (const Node task : makers_first()) {
      add_inputs(task);
      estimate_outputs(task);
    }
    return estimated_;
  }

 private:
  // If the files do not link the tasks into a valid graph, the inputs that exist can still be measured.
  Nodes makers_first() {
    const auto count = static_cast<Node>(tasks_.size());
    const auto name_of = [this](Node task) -> std::string_view { return tasks_[task].name; };
    try {
      for (Node task = 0; task < count; ++task) links_.add(task, tasks_[task], name_of);
      Nodes order = topological_order(Adjacency(count, links_.link(count, name_of)));
      if (order.size() < count) throw data_error("the tasks' files form a cycle");
      sizes_.resize(links_.outputs());
      is_read_.resize(links_.outputs());
      will_be_written_.resize(links_.outputs());
      for (Node task = 0; task < count; ++task) {
        for (const Node output : links_.read_by(task)) is_read_[output] = true;
      }
      return order;
    } catch (const Error& error) {
      cli::warn(sformat("{}, so inputs that do not exist are not estimated; run-task will refuse these tasks too",
                        error.what()));
      links_ = FileLinks();
      return topological_order(Adjacency(count, {}));
    }
  }

  bool exists(Node output) const { return path_exists(std::string(links_.key(output))); }

  // Whether the task is likely to write the output anew: it is absent or empty, or older than what it is made from.
  bool will_be_written(Node number, Node output) const {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path path = links_.key(output);
    if (!exists(output) || fs::is_empty(path, ignored)) return true;
    if (std::ranges::any_of(links_.read_by(number), [this](Node input) -> bool { return will_be_written_[input]; }))
      return true;
    const Task& task = tasks_[number];
    return std::ranges::any_of(inputs_of(task, links_.promised_to(number, task)), [&](const File& input) {
      return fs::last_write_time(input.place, ignored) > fs::last_write_time(path, ignored);
    });
  }

  // Returns by how much the estimate of an existing output exceeds its present size.
  double growth_of(Node output) const {
    NumberMap present;
    add_input_size(std::string(links_.key(output)), present);
    return sizes_[output].value_or(0) - entry(present, "input_bytes");
  }

  void estimate_outputs(Node number) {
    const Task& task = tasks_[number];
    std::vector<Node> outputs;  // in the order of OutputSizes::estimate()
    for (const File& file : outputs_of(task)) {
      const auto output = links_.output_around(file.key);
      if (!output) return;
      outputs.push_back(*output);
    }
    for (const Node output : outputs) will_be_written_[output] = is_read_[output] && will_be_written(number, output);
    if (std::ranges::none_of(outputs, [this](Node output) -> bool { return will_be_written_[output]; })) return;
    const auto sizes = history_.estimate(task, task.kind, risk_);
    for (size_t i = 0; i < sizes.size(); ++i) sizes_[outputs[i]] = sizes[i];
  }

  void add_inputs(Node number) {
    Task& task = tasks_[number];
    if (!has_inputs(task)) return;
    NumberMap numerics = task.numerics;
    std::vector<std::optional<double>> estimates;
    try {
      for (const File& input : inputs_of(task, links_.promised_to(number, task))) {
        if (path_exists(input.place)) {
          if (!std::filesystem::is_other(input.place)) add_input_size(input.place, numerics);
        } else if (!links_.is_made(input.key)) {
          estimates.push_back(history_.last_size(input.path));
        }
      }
      for (const Node output : links_.read_by(number)) {
        if (!exists(output)) {
          estimates.push_back(sizes_[output]);
        } else if (const double growth = will_be_written_[output] ? growth_of(output) : 0; growth > 0) {
          estimates.emplace_back(growth);
        }
      }
    } catch (const Error&) {
      return;
    }
    for (const std::optional<double>& estimate : estimates) {
      if (!estimate) return;
      entry(numerics, "input_bytes") += std::round(*estimate);
    }
    estimated_ += estimates.empty() ? 0 : 1;
    task.numerics = std::move(numerics);
  }

  std::vector<Task>& tasks_;
  OutputSizes& history_;
  double risk_;
  FileLinks links_;
  std::vector<std::optional<double>> sizes_;  // by output
  std::vector<bool> is_read_;
  std::vector<bool> will_be_written_;
  size_t estimated_ = 0;
};

}  // namespace

size_t add_input_sizes(std::vector<Task>& tasks, OutputSizes& history, double risk) {
  if (std::ranges::none_of(tasks, has_inputs)) return 0;
  return InputSizes(tasks, history, risk).run();
}

}  // namespace tu::profile
