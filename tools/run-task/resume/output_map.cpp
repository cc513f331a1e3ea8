#include "resume/output_map.h"

#include <algorithm>
#include <unordered_set>

#include "files/listings.h"
#include "files/observed_files.h"
#include "graph/adjacency.h"
#include "sys/paths.h"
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

// Whether neither the reader nor the maker waits for the other, so that the reader could find the output whole, absent
// or half made.
bool OutputMap::is_unordered(const Output& output, int reader) const {
  return !is_sure_to_be_there(output, reader) && !depends_on(output.maker, reader);
}

OutputMap::MissingEdge OutputMap::edge_to(const Output& output, int reader, std::string_view verb,
                                          const File& file) const {
  const std::string maker = quote(content_.tasks[output.maker].name);
  if (depends_on(output.maker, reader)) {
    return {file.path, sformat("it {} {}, which an earlier run left: that is an output of {}, which runs after it",
                               verb, quote(file.path), maker)};
  }
  const std::string_view fault =
      depends_on(reader, output.maker) ? "which may be deleted before it runs" : "on which it does not depend";
  const std::string input = output.path_to(file);
  return {file.path, sformat("it {} {}, {}{} output of {}, {}; add --input {}", verb, quote(file.path),
                             input == file.path ? "" : "in ", output.is_temp ? "a temp" : "an", maker, fault,
                             printable(shell_word(input)))};
}

std::string OutputMap::Output::path_to(const File& inside) const {
  const std::string_view within = std::string_view(inside.key).substr(key.size());
  if (inside.path.ends_with(within)) return inside.path.substr(0, inside.path.size() - within.size());
  return inside.path;
}

// Where a directory stands for very many files, only their suffixes are known.
std::optional<OutputMap::MissingEdge> OutputMap::edge_into(const File& directory, int reader,
                                                           const Strings& suffixes) const {
  for (const Output& output : outputs_inside(directory.key)) {
    const bool may_have_been_read =
        suffixes.size() > kMostSuffixes || std::ranges::binary_search(suffixes, suffix_of(output.key));
    if ((!may_have_been_read && !is_directory(std::string(output.key))) || !is_unordered(output, reader)) continue;
    return MissingEdge{directory.path,
                       sformat("it read too many files in {} to tell whether {} is among them, an output of {}, on "
                               "which it does not depend; name the files with --input, as by a pattern",
                               quote(directory.path), quote(output.key), quote(content_.tasks[output.maker].name))};
  }
  return std::nullopt;
}

std::optional<OutputMap::MissingEdge> OutputMap::missing_edge(const Task& task, const Observation& observed) const {
  if (outputs_.empty() || !numbers_.contains(task.name)) return std::nullopt;
  const int reader = numbers_.at(task.name);
  const std::string directory = real_directory_of(task);
  for (const std::string& path : paths_read(observed)) {
    const File file(directory, path);
    const Output* output = output_around(file.key);
    if (output != nullptr && !is_sure_to_be_there(*output, reader)) return edge_to(*output, reader, "read", file);
  }
  for (const Fingerprint& print : observed.read) {
    if (print.listing.empty()) continue;
    if (auto edge = edge_into({directory, print.path}, reader, observed.suffixes)) return edge;
  }

  std::unordered_set<std::string_view> listed;
  Strings sought = observed.absent;
  for (const Fingerprint& print : observed.examined) sought.push_back(print.path);
  for (const Listing& listing : observed.listed) {
    if (listing.for_modules) continue;
    listed.insert(listing.path);
    sought.push_back(listing.path);
  }
  for (size_t i = 0; i < sought.size(); ++i) {
    const File file(directory, sought[i]);
    const Output* output = output_around(file.key);
    if (output == nullptr || !is_unordered(*output, reader)) continue;
    // `ls -l`, `find` and Python look into whatever a listing shows them. Any other look asks for that very file.
    const bool is_itself_absent = i < observed.absent.size() && file.key == output->key;
    const bool was_shown =
        listed.contains(parent_key(output->path_to(file))) || module_of(base_name(file.path)) == "__init__";
    if (is_itself_absent || !was_shown) return edge_to(*output, reader, "looked for", file);
  }
  return std::nullopt;
}

bool OutputMap::fail_for_missing_edge(const Task& reader, Record& record) const {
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
