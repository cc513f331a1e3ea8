#include "resume/output_map.h"

#include <algorithm>
#include <unordered_set>

#include "files/observed_files.h"
#include "graph/adjacency.h"
#include "task/task_paths.h"

namespace tu::run {

OutputMap::OutputMap(Content content) : content_(std::move(content)), depths_(content_.tasks.size()) {
  const int count = static_cast<int>(content_.tasks.size());
  Edges edges;
  for (int task = 0; task < count; ++task) {
    const Member& member = content_.tasks[task];
    numbers_.emplace(member.name, task);
    for (const std::string& key : member.outputs) outputs_.push_back({key, task, false});
    for (const std::string& key : member.temps) outputs_.push_back({key, task, true});
    for (const int before : member.prerequisites) {
      if (before < 0 || before >= count) throw data_error("a prerequisite is not among the graph's tasks");
      edges.push_back({static_cast<Node>(before), static_cast<Node>(task)});
    }
  }
  std::ranges::sort(outputs_, {}, &Output::key);
  for (const Node task : topological_order(Adjacency(count, edges))) {
    for (const int before : content_.tasks[task].prerequisites)
      depths_[task] = std::max(depths_[task], depths_[before] + 1);
  }
}

const OutputMap::Output* OutputMap::output_around(std::string_view key) const {
  for (; !key.empty(); key = parent_key(key)) {
    const auto found = std::ranges::lower_bound(outputs_, key, {}, &Output::key);
    if (found != outputs_.end() && found->key == key) return &*found;
  }
  return nullptr;
}

std::span<const OutputMap::Output> OutputMap::outputs_inside(const std::string& directory) const {
  if (directory == ".") return outputs_;
  // The character after the slash is '0'.
  return {std::ranges::lower_bound(outputs_, directory + '/', {}, &Output::key),
          std::ranges::lower_bound(outputs_, directory + '0', {}, &Output::key)};
}

// Earlier answers are kept, so that a long chain of tasks which all read one file is not walked again for each.
bool OutputMap::depends_on(int task, int other) const {
  if (depths_[task] <= depths_[other]) return false;
  const std::lock_guard lock(mutex_);
  std::unordered_set<int> reached{task};
  for (std::vector<int> open{task}; !open.empty();) {
    const int next = open.back();
    open.pop_back();
    const auto known = answers_.find({next, other});
    if (known != answers_.end() && !known->second) continue;
    if (next == other || known != answers_.end()) return answers_[{task, other}] = true;
    for (const int before : content_.tasks[next].prerequisites) {
      if (before == other) return answers_[{task, other}] = true;
      if (depths_[before] > depths_[other] && reached.insert(before).second) open.push_back(before);
    }
  }
  return answers_[{task, other}] = false;
}

bool OutputMap::depends_on(std::string_view task, std::string_view other) const {
  return numbers_.contains(task) && numbers_.contains(other) && depends_on(numbers_.at(task), numbers_.at(other));
}

bool OutputMap::may_be_made_before(std::string_view reader, const std::string& key) const {
  const auto number = numbers_.find(reader);
  const auto may_be_first = [&](const Output& output) {
    return number == numbers_.end() || (output.maker != number->second && !depends_on(output.maker, number->second));
  };
  const Output* around = output_around(key);
  return around != nullptr ? may_be_first(*around) : std::ranges::any_of(outputs_inside(key), may_be_first);
}

// A temp file is deleted once the tasks that are known to use it have run.
bool OutputMap::is_sure_to_be_there(const Output& output, int reader) const {
  if (output.maker == reader) return true;
  if (output.is_temp) return std::ranges::count(content_.tasks[reader].temps_used, output.key) > 0;
  return depends_on(reader, output.maker);
}

std::optional<OutputMap::MissingEdge> OutputMap::missing_edge(const Task& task, const Observation& observed) const {
  if (outputs_.empty() || !numbers_.contains(task.name)) return std::nullopt;
  const int reader = numbers_.at(task.name);
  const std::string directory = real_directory_of(task);
  const auto name_of = [this](const Output& output) { return quote(content_.tasks[output.maker].name); };
  const auto is_unordered = [&](const Output& output) {
    return !is_sure_to_be_there(output, reader) && !depends_on(output.maker, reader);
  };
  const auto lacking = [&](std::string_view verb, const std::string& path, const Output& output) {
    const std::string_view fault =
        depends_on(reader, output.maker) ? "which may be deleted before it runs" : "on which it does not depend";
    return MissingEdge{path,
                       sformat("it {} {}, {} output of {}, {}; add --input {}", verb, quote(path),
                               output.is_temp ? "a temp" : "an", name_of(output), fault, printable(shell_word(path)))};
  };

  for (const std::string& path : paths_read(observed)) {
    const Output* output = output_around(file_key(directory, path));
    if (output == nullptr || is_sure_to_be_there(*output, reader)) continue;
    if (is_unordered(*output)) return lacking("read", path, *output);
    return MissingEdge{path,
                       sformat("it read {}, which an earlier run left: that is an output of {}, which runs after it",
                               quote(path), name_of(*output))};
  }
  for (const Fingerprint& print : observed.read) {
    if (print.listing.empty()) continue;
    const std::span<const Output> inside = outputs_inside(file_key(directory, print.path));
    const auto output = std::ranges::find_if(inside, is_unordered);
    if (output == inside.end()) continue;
    return MissingEdge{print.path,
                       sformat("it used too many files in {} to tell whether one is an output of {}, on which "
                               "it does not depend; name them with --input, as by a pattern",
                               quote(print.path), name_of(*output))};
  }

  // `ls -l` and `find` examine whatever a listing shows them, but any other look at a file asks for that very one.
  std::unordered_set<std::string_view> listed;
  for (const Listing& listing : observed.listed) {
    if (!listing.for_modules) listed.insert(listing.path);
  }
  Strings sought = observed.absent;
  for (const Fingerprint& print : observed.examined) {
    if (!listed.contains(parent_key(print.path))) sought.push_back(print.path);
  }
  for (const std::string& path : sought) {
    const Output* output = output_around(file_key(directory, path));
    if (output != nullptr && is_unordered(*output)) return lacking("looked for", path, *output);
  }
  return std::nullopt;
}

bool OutputMap::hold_against(const Task& reader, Record& record) const {
  const std::optional<MissingEdge> edge = record.observed ? missing_edge(reader, *record.observed) : std::nullopt;
  if (!edge) return false;
  if (record.status == Status::ok) {
    overturn_success(record, Status::failed, "missing_edge", edge->problem);
  } else {
    std::string& message = record.error.message;
    message.insert(std::min(message.find('\n'), message.size()), "; " + edge->problem);
  }
  return true;
}

}  // namespace tu::run
