#include "task/file_links.h"

#include <algorithm>
#include <filesystem>

#include "graph/cycles.h"
#include "sys/paths.h"

namespace tu {

constexpr std::string_view kWildcards = "*?[]\\";

void FileLinks::add(Node number, const Task& task, const NameOf& name_of) {
  empty_ = empty_ && !task.declares_files();
  for (const std::string& path : task.outputs) add_output(number, task.cwd, path, false, name_of);
  for (const std::string& path : task.temp) add_output(number, task.cwd, path, true, name_of);
  if (task.inputs.empty()) return;
  Strings emptied;
  for (const std::string* path : {&task.stdout_path, &task.stderr_path}) {
    if (!path->empty()) emptied.push_back(links_.chain(file_key(task.cwd, *path)).back());
  }
  for (const std::string& path : task.inputs) add_input(number, task, path, emptied);
}

void FileLinks::add_output(Node task, const std::string& cwd, const std::string& path, bool is_temp,
                           const NameOf& name_of) {
  const std::string key = file_key(cwd, path);
  const std::string real = links_.real_key(key);
  const bool is_above_us = is_temp && (real == "." || real == "/" || absolute_path("").starts_with(real + '/'));
  if (is_above_us) throw data_error(quote(key) + " holds the working directory, so it cannot be temp");
  const std::optional<Node> known = output_at(real);
  const Node output = known ? *known : keys_.intern(key);
  if (output == makers_.size()) {
    makers_.push_back(task);
    is_temp_.push_back(false);
  }
  if (makers_[output] != task) {
    throw data_error(sformat("{} is an output of both {} and {}", quote(real), quote(name_of(makers_[output])),
                             quote(name_of(task))));
  }
  for (const std::string_view name : {std::string_view(key), std::string_view(real)}) {
    if (name != keys_[output]) add_alias(name, output);
    for (auto above = parent_key(name); !above.empty() && !holds_outputs(above); above = parent_key(above)) {
      directories_.intern(above);
    }
  }
  if (!is_temp) return;
  is_temp_[output] = true;
  // A task may yet make a link of the directory that it climbs out of.
  const std::string whole = from_cwd(cwd, path);
  const std::string start(climbing_part(whole));
  if (!start.empty() && !is_directory(start)) places_[output] = start + file_key("/", whole.substr(start.size()));
}

void FileLinks::add_alias(std::string_view key, Node output) {
  if (output_at(key)) return;
  aliases_of_.emplace(output, aliases_.intern(key));
  aliased_.push_back(output);
}

void FileLinks::add_input(Node number, const Task& task, const std::string& path, const Strings& emptied) {
  const std::string key = file_key(task.cwd, path);
  const auto refuse_own_output = [&](const std::string& name) {
    const auto outer = output_around(name);
    if (!outer || makers_[*outer] != number) return;
    if (output_at(name))
      throw data_error(quote(path) + " is both an input and an output; write the result to another file");
    if (is_temp_[*outer])
      throw data_error(sformat("the input {} would be deleted with the temp {}", quote(path), quote(keys_[*outer])));
  };
  refuse_own_output(key);
  // What a task makes says nothing of where it will lead.
  Strings behind = output_at(key) && emptied.empty() ? Strings() : links_.chain(key);
  std::error_code ignored;
  if (!emptied.empty() && std::ranges::count(emptied, behind.back()) > 0 &&
      !std::filesystem::is_other(from_cwd(task.cwd, path), ignored)) {
    throw data_error(quote(path) + " is an input, which the redirection would empty; write the result to another file");
  }
  std::erase(behind, key);
  behind.shrink_to_fit();
  for (const std::string& name : behind) refuse_own_output(name);
  const std::string pattern = is_pattern(task.cwd, path) ? pattern_key(task.cwd, path) : "";
  inputs_.push_back({number, text_.keep(key), text_.keep(pattern), std::move(behind)});
}

// Outputs are numbered in the order of their makers.
std::vector<Node> FileLinks::outputs_of(Node task) const {
  std::vector<Node> own;
  auto output = static_cast<Node>(std::ranges::lower_bound(makers_, task) - makers_.begin());
  for (; output < outputs() && makers_[output] == task; ++output) own.push_back(output);
  return own;
}

Strings FileLinks::names(Node output) const {
  Strings names{std::string(keys_[output])};
  const auto [first, last] = aliases_of_.equal_range(output);
  for (auto alias = first; alias != last; ++alias) names.emplace_back(aliases_[alias->second]);
  return names;
}

std::string FileLinks::place(Node temp) const {
  const auto found = places_.find(temp);
  return found != places_.end() ? found->second : std::string(keys_[temp]);
}

std::optional<Node> FileLinks::output_at(std::string_view key) const {
  if (const auto output = keys_.find(key)) return output;
  const auto alias = aliased_.empty() ? std::nullopt : aliases_.find(key);
  return alias ? std::optional(aliased_[*alias]) : std::nullopt;
}

std::optional<Node> FileLinks::output_around(std::string_view key) const {
  for (; !key.empty(); key = parent_key(key)) {
    if (const auto output = output_at(key)) return output;
  }
  return std::nullopt;
}

std::vector<Node> FileLinks::temps_behind(Node output) const {
  std::vector<Node> temps;
  std::error_code ignored;
  if (!std::filesystem::is_symlink(keys_[output], ignored)) return temps;
  for (const std::string& key : LinkFollower().chain(keys_[output])) {
    const auto target = output_around(key);
    if (target && *target != output && is_temp_[*target]) temps.push_back(*target);
  }
  return temps;
}

bool FileLinks::is_made(std::string_view key) const {
  return output_around(key) || holds_outputs(key) || made_inputs_.find(key);
}

std::span<const FileLinks::Name> FileLinks::starting_with(std::string_view prefix) {
  if (by_key_.empty()) {
    for (Node output = 0; output < outputs(); ++output) by_key_.push_back({keys_[output], output});
    for (Node alias = 0; alias < aliases_.size(); ++alias) by_key_.push_back({aliases_[alias], aliased_[alias]});
    std::ranges::sort(by_key_, {}, &Name::key);
  }
  const auto first = std::ranges::lower_bound(by_key_, prefix, {}, &Name::key);
  return {first, std::partition_point(first, by_key_.end(), [&](Name name) { return name.key.starts_with(prefix); })};
}

std::vector<Node> FileLinks::outputs_under(std::string_view directory) {
  std::vector<Node> found;
  for (const Name name : starting_with(directory == "." ? "" : sformat("{}/", directory))) {
    if (directory != "." || !name.key.starts_with('/')) found.push_back(name.output);
  }
  return found;
}

std::vector<FileLinks::Name> FileLinks::names_matching(const std::string& pattern) {
  const std::string_view text = pattern;
  const std::string_view ending = text.substr(text.find_last_of(kWildcards) + 1);
  std::vector<Name> found;
  for (const Name name : starting_with(text.substr(0, text.find_first_of(kWildcards)))) {
    if (name.key.ends_with(ending) && matches_pattern(pattern, name.key)) found.push_back(name);
  }
  return found;
}

// The outputs that it would lead into, if they were directories. The files in those are not known yet.
std::vector<Node> FileLinks::directories_for(std::string_view pattern, Findings& findings) {
  std::vector<Node> found;
  for (auto above = parent_key(pattern); above.find_first_of(kWildcards) != above.npos; above = parent_key(above)) {
    const auto [known, is_new] = findings.possible_directories.try_emplace(std::string(above));
    for (const Name name : is_new ? names_matching(known->first) : std::vector<Name>()) {
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(name.key, ignored)) known->second.push_back(name.output);
    }
    found.insert(found.end(), known->second.begin(), known->second.end());
  }
  return found;
}

std::vector<Node> FileLinks::outputs_matching(const Input& input, Findings& findings) {
  const std::string written(input.pattern);
  std::vector<Node> found;
  for (const Name name : names_matching(written)) found.push_back(name.output);
  std::vector<Node> directories = directories_for(written, findings);

  const std::string directory(literal_directory(written));
  const std::string real = directory.empty() ? directory : links_.real_directory(directory);
  if (real != directory) {
    const std::string pattern = file_key(escape_wildcards(real), written.substr(directory.size() + 1));
    for (const Name name : names_matching(pattern)) {
      found.push_back(name.output);
      const std::string within(name.key.substr(real == "." ? 0 : real.size() + 1));
      findings.aliases.emplace_back(from_cwd(directory, within), name.output);
    }
    for (const Node output : directories_for(pattern, findings)) directories.push_back(output);
  }
  if (found.empty()) return directories;
  for (const Node output : directories) findings.guesses.push_back({input.task, output});
  return found;
}

std::vector<Node> FileLinks::outputs_read(const Input& input, Findings& findings, const NameOf& name_of) {
  if (const auto output = output_around(input.key)) return {*output};
  for (const std::string& key : input.behind) {
    if (output_at(key)) findings.aliases.emplace_back(input.key, *output_at(key));
    if (const auto output = output_around(key)) return {*output};
  }
  if (!input.pattern.empty()) return outputs_matching(input, findings);
  const std::string_view directory = input.behind.empty() ? input.key : input.behind.back();
  if (!holds_outputs(directory)) return {};
  std::vector<Node> found = outputs_under(directory);
  for (const Node output : found) {
    if (!is_temp_[output] || makers_[output] == input.task) continue;
    throw data_error(
        sformat("{} reads the directory {}, which the deletion of the temp file {} would change; "
                "name its files with a pattern",
                quote(name_of(input.task)), quote(input.key), quote(keys_[output])));
  }
  return found;
}

void FileLinks::refuse_nested_outputs(const NameOf& name_of) const {
  const auto check = [&](std::string_view key, Node output) {
    const auto outer = output_around(parent_key(key));
    if (!outer) return;
    if (makers_[*outer] != makers_[output]) {
      throw data_error(sformat("{}, an output of {}, is inside {}, an output of {}", quote(keys_[output]),
                               quote(name_of(makers_[output])), quote(keys_[*outer]), quote(name_of(makers_[*outer]))));
    }
    if (is_temp_[*outer] && !is_temp_[output]) {
      throw data_error(sformat("{}, an output of {}, would be deleted with the temp {}", quote(keys_[output]),
                               quote(name_of(makers_[output])), quote(keys_[*outer])));
    }
  };
  for (Node output = 0; output < outputs(); ++output) check(keys_[output], output);
  for (Node alias = 0; alias < aliases_.size(); ++alias) check(aliases_[alias], aliased_[alias]);
}

// Those that close no cycle: res/*/q does not wait for res/summary, if that is made from what it gathers.
Edges FileLinks::possible_guesses(Node tasks, const Findings& findings, std::span<const Edge> given) const {
  if (findings.guesses.empty()) return {};
  Edges edges;
  for (const Edge& edge : given) edges.push_back(edge);
  for (const Edge& read : findings.reads) edges.push_back({makers_[read.to], read.from});
  for (const Edge& guess : findings.guesses) edges.push_back({makers_[guess.to], guess.from});
  const Groups components = strong_components(Adjacency(tasks, edges), {});
  std::vector<size_t> component_of(tasks);
  for (size_t component = 0; component < components.size(); ++component) {
    for (const Node task : components[component]) component_of[task] = component;
  }
  Edges possible;
  for (const Edge& guess : findings.guesses) {
    if (component_of[guess.from] != component_of[makers_[guess.to]]) possible.push_back(guess);
  }
  return possible;
}

Edges FileLinks::link(Node tasks, const NameOf& name_of, std::span<const Edge> given) {
  if (empty_) return {};
  refuse_nested_outputs(name_of);
  Findings findings;
  Edges& reads = findings.reads;
  for (const Input& input : std::exchange(inputs_, {})) {
    for (const Node output : outputs_read(input, findings, name_of)) {
      if (makers_[output] == input.task) continue;
      reads.push_back({input.task, output});
      if (!input.pattern.empty() || !input.behind.empty()) made_inputs_.intern(input.key);
    }
  }
  for (const Edge& guess : possible_guesses(tasks, findings, given)) reads.push_back(guess);
  for (const auto& [key, output] : findings.aliases) add_alias(key, output);
  links_ = {};
  text_ = {};
  const auto as_pair = [](const Edge& edge) { return std::pair(edge.from, edge.to); };
  std::ranges::sort(reads, {}, as_pair);
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  reads_ = Adjacency(tasks, reads);
  Edges edges;
  for (Node task = 0; task < tasks; ++task) {
    for (const Node before : makers_for(task)) edges.push_back({before, task});
  }
  return edges;
}

std::vector<Node> FileLinks::makers_for(Node task) const {
  std::vector<Node> makers;
  for (const Node output : read_by(task)) makers.push_back(makers_[output]);
  std::ranges::sort(makers);
  makers.erase(std::unique(makers.begin(), makers.end()), makers.end());
  return makers;
}

}  // namespace tu
