#include "task/file_links.h"

#include <algorithm>
#include <filesystem>

#include "graph/cycles.h"
#include "sys/paths.h"
#include "task/by_ending.h"
#include "task/inner_links.h"

namespace tu {

constexpr std::string_view kWildcards = "*?[]\\";

static TaskError shared_by_two(std::string_view key, Node first, Node second, const FileLinks::NameOf& name_of) {
  return {std::max(first, second), sformat("{} is written by both {} and {}; put a placeholder in its name", quote(key),
                                           quote(name_of(first)), quote(name_of(second)))};
}

// Many tasks can write to one named pipe or device.
static bool is_special(const std::string& place) {
  std::error_code ignored;
  return std::filesystem::is_other(place, ignored);
}

void FileLinks::add(Node number, const Task& task, const NameOf& name_of) {
  if (!task.has_files()) return;
  empty_ = false;
  Strings emptied;
  for (const File& file : redirections_of(task, {})) {
    add_redirection(number, file, name_of);
    if (!task.inputs.empty() || !task.implied_inputs().empty()) emptied.push_back(links_.chain(file.key).back());
  }
  for (const File& file : tu::outputs_of(task)) {
    if (!file.is_implied || !is_special(file.place)) add_output(number, task, file, name_of);
  }
  for (const std::string& path : task.inputs) add_input(number, task, path, true, emptied);
  for (const std::string& path : task.implied_inputs()) add_input(number, task, path, false, emptied);
}

void FileLinks::add_redirection(Node number, const File& file, const NameOf& name_of) {
  const Node known = redirections_.intern(links_.real_key(file.key));
  if (known == redirectors_.size()) redirectors_.push_back(number);
  if (redirectors_[known] != number && !is_special(file.place)) {
    throw shared_by_two(file.key, redirectors_[known], number, name_of);
  }
}

void FileLinks::add_output(Node number, const Task& task, const File& file, const NameOf& name_of) {
  const std::string& key = file.key;
  const std::string real = links_.real_key(key);
  if (file.is_temp && file.is_kept) throw data_error(quote(file.path) + " cannot be both temp and kept");
  const bool holds_ours = real == "." || (real.starts_with('/') && is_inside(absolute_path("") + '/', real));
  const bool holds_its = !task.cwd.empty() && is_inside(links_.real_key(file_key("", task.cwd)) + '/', real);
  if (!file.is_kept && (holds_ours || holds_its)) {
    throw data_error(
        sformat("{} holds the working directory, so it cannot be {}", quote(file.path),
                file.is_temp ? "temp" : "an output, which is cleared before each attempt; name the files in it"));
  }
  const std::optional<Node> known = output_at(real);
  const Node output = known ? *known : keys_.intern(key);
  if (output == makers_.size()) {
    makers_.push_back(number);
    is_temp_.push_back(file.is_temp);
    is_kept_.push_back(file.is_kept);
  }
  if (makers_[output] != number) {
    throw data_error(sformat("{} is an output of both {} and {}", quote(real), quote(name_of(makers_[output])),
                             quote(name_of(number))));
  }
  for (const std::string_view name : {std::string_view(key), std::string_view(real)}) {
    if (name != keys_[output]) add_alias(name, output);
    for (auto above = parent_key(name); !above.empty() && !holds_outputs(above); above = parent_key(above)) {
      directories_.intern(above);
    }
  }
  if (!file.is_temp) return;
  is_temp_[output] = true;
  has_temps_ = true;
  // A task may yet make a link of the directory that it climbs out of.
  const std::string start(climbing_part(file.place));
  if (!start.empty() && !is_directory(start)) places_[output] = start + file_key("/", file.place.substr(start.size()));
}

void FileLinks::add_alias(std::string_view key, Node output) {
  if (output_at(key)) return;
  aliases_of_.emplace(output, aliases_.intern(key));
  aliased_.push_back(output);
}

void FileLinks::add_input(Node number, const Task& task, const std::string& path, bool may_be_a_pattern,
                          const Strings& emptied) {
  const std::string key = file_key(task.cwd, path);
  const auto refuse_own_output = [&](const std::string& name) {
    const auto outer = output_around(name);
    if (!outer || makers_[*outer] != number) return;
    if (output_at(name) && std::ranges::count(emptied, name) > 0) return;  // the message below says more
    if (output_at(name))
      throw data_error(quote(path) + " is both an input and an output; write the result to another file");
    if (is_temp_[*outer])
      throw data_error(sformat("the input {} would be deleted with the temp {}", quote(path), quote(keys_[*outer])));
    if (!is_kept_[*outer]) {
      throw data_error(sformat("the input {} would be cleared with the output {}; name the files in it, or use --keep",
                               quote(path), quote(keys_[*outer])));
    }
  };
  refuse_own_output(key);
  // An output's present link says nothing of where it will lead once it has been made again.
  auto [behind, is_a_directory] = output_at(key) && emptied.empty() ? LinkFollower::Chain() : links_.follow(key);
  std::error_code ignored;
  if (!emptied.empty() && std::ranges::count(emptied, behind.back()) > 0 &&
      !std::filesystem::is_other(from_cwd(task.cwd, path), ignored)) {
    throw data_error(quote(path) + " is an input, which the redirection would empty; write the result to another file");
  }
  std::erase(behind, key);
  behind.shrink_to_fit();
  for (const std::string& name : behind) refuse_own_output(name);
  const std::string pattern = may_be_a_pattern && is_pattern(task.cwd, path) ? pattern_key(task.cwd, path) : "";
  inputs_.push_back({number, text_.keep(key), text_.keep(pattern), std::move(behind), is_a_directory});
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

Strings FileLinks::promised_to(Node reader, const Task& task) const {
  Strings keys;
  if (std::ranges::none_of(task.inputs, has_wildcard)) return keys;
  for (const Node output : read_by(reader)) {
    for (std::string& key : names(output)) keys.push_back(std::move(key));
  }
  return keys;
}

bool FileLinks::is_in_a_read_directory(std::string_view key) const {
  while (!key.empty() && !read_directories_.contains(key)) key = parent_key(key);
  return !key.empty();
}

Strings FileLinks::inputs_inside(Node output) const {
  Strings keys;
  const auto [first, last] = inputs_inside_.equal_range(output);
  for (auto input = first; input != last; ++input) keys.push_back(input->second);
  return keys;
}

void FileLinks::refuse_clearing(const std::string& path, std::string_view what, const NameOf& name_of) const {
  if (empty_ || path.empty() || is_device_path(path)) return;
  for (const std::string& key : Strings{file_key("", path)} + LinkFollower().chain(file_key("", path))) {
    const auto output = output_around(key);
    if (output && !is_kept_[*output]) {
      throw TaskError(makers_[*output], sformat("{} would be deleted with {}, an output of {}", what,
                                                quote(keys_[*output]), quote(name_of(makers_[*output]))));
    }
    if (const auto file = redirections_.find(key))
      throw TaskError(redirectors_[*file], sformat("{} would be emptied by a task's redirection", what));
  }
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
  if (link_target(std::string(keys_[output])).empty()) return temps;
  for (const std::string& key : LinkFollower().chain(keys_[output])) {
    const auto target = output_around(key);
    if (target && *target != output && is_temp_[*target]) temps.push_back(*target);
  }
  return temps;
}

bool FileLinks::covers(const std::string& key) const {
  const auto has_it = [this](const std::string& name) { return output_around(name) || is_redirection(name); };
  return has_it(key) || has_it(LinkFollower().real_key(key));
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

std::span<const FileLinks::Name> FileLinks::ending_with(std::string_view ending) {
  if (by_ending_.empty()) {
    by_ending_ = by_key_;
    std::ranges::sort(by_ending_, ByEnding(), &Name::key);
  }
  const auto first = std::ranges::lower_bound(by_ending_, ending, ByEnding(), &Name::key);
  return {first, std::partition_point(first, by_ending_.end(), [&](Name name) { return name.key.ends_with(ending); })};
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
  std::string_view ending = text.substr(text.find_last_of(kWildcards) + 1);
  if (ending.starts_with('/')) ending.remove_prefix(1);  // **/x matches x too
  std::span<const Name> candidates = starting_with(text.substr(0, text.find_first_of(kWildcards)));
  names_tried_ += candidates.size();
  if (names_tried_ > ByEnding::kCostInPasses * by_key_.size() && ending_with(ending).size() < candidates.size())
    candidates = ending_with(ending);
  std::vector<Name> found;
  for (const Name name : candidates) {
    if (name.key.ends_with(ending) && matches_pattern(pattern, name.key)) found.push_back(name);
  }
  return found;
}

// Returns the outputs that the pattern would lead into, if they were directories. The files in those are not known yet.
std::vector<Node> FileLinks::directories_for(std::string_view pattern, Findings& findings) {
  std::vector<Node> found;
  const std::string_view deepest = base_name(pattern) == "**" ? pattern : parent_key(pattern);
  for (auto above = deepest; above.find_first_of(kWildcards) != above.npos; above = parent_key(above)) {
    const auto [known, is_new] = findings.possible_directories.try_emplace(std::string(above));
    for (const Name name : is_new ? names_matching(known->first) : std::vector<Name>()) {
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(name.key, ignored)) known->second.push_back(name.output);
    }
    found.insert(found.end(), known->second.begin(), known->second.end());
  }
  return found;
}

// `directory` is the input's real key, unless the input is a pattern.
void FileLinks::add_reads_through_inner_links(const Input& input, std::string_view directory, Findings& findings) {
  if (outputs() == 0) return;
  const auto [known, is_new] =
      findings.behind_links.try_emplace(std::string(input.pattern.empty() ? directory : input.pattern));
  std::vector<Node>& found = known->second;
  if (is_new) {
    InnerLinks links(links_, [this](std::string_view key) { return output_around(key).has_value(); });
    for (const LinkTarget& target :
         input.pattern.empty() ? links.in_directory(known->first) : links.in_pattern(known->first)) {
      if (const auto output = output_around(target.key)) found.push_back(*output);
      if (!holds_outputs(target.key)) continue;
      if (target.rest.empty()) {
        std::ranges::copy(outputs_under(target.key), std::back_inserter(found));
        continue;
      }
      const std::string pattern = file_key(escape_wildcards(target.key), target.rest);
      for (const Name name : names_matching(pattern)) found.push_back(name.output);
      for (auto above = parent_key(pattern); above.size() > target.key.size(); above = parent_key(above)) {
        for (const Name name : names_matching(std::string(above))) found.push_back(name.output);
      }
    }
    std::ranges::copy_if(found, std::inserter(behind_inner_links_, behind_inner_links_.end()),
                         [this](Node output) { return is_temp(output); });
  }
  for (const Node output : found) findings.guesses.push_back({input.task, output});
  if (!found.empty() && !input.pattern.empty()) made_inputs_.intern(input.key);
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
  for (const Node output : directories) findings.guesses.push_back({input.task, output});
  if (!directories.empty()) made_inputs_.intern(input.key);
  if (found.empty()) add_reads_through_inner_links(input, {}, findings);
  const bool is_new_reader = pattern_readers_.empty() || pattern_readers_.back() != input.task;
  if (is_new_reader && !(found.empty() && directories.empty())) pattern_readers_.push_back(input.task);
  return found;
}

std::vector<Node> FileLinks::outputs_read(const Input& input, Findings& findings, const NameOf& name_of) {
  if (const auto output = output_around(input.key)) {
    if (input.pattern.empty() && !output_at(input.key)) inputs_inside_.emplace(*output, input.key);
    return {*output};
  }
  for (const std::string& key : input.behind) {
    if (output_at(key)) findings.aliases.emplace_back(input.key, *output_at(key));
    if (const auto output = output_around(key)) return {*output};
  }
  if (!input.pattern.empty()) return outputs_matching(input, findings);
  const std::string_view directory = input.behind.empty() ? input.key : input.behind.back();
  if (input.is_a_directory) add_reads_through_inner_links(input, directory, findings);
  if (!holds_outputs(directory)) return {};
  read_directories_[std::string(directory)].push_back(input.task);
  if (directory != input.key) read_directories_[std::string(input.key)].push_back(input.task);
  std::vector<Node> found = outputs_under(directory);
  for (const Node output : found) {
    if (!is_temp_[output] || makers_[output] == input.task) continue;
    throw TaskError(std::max(input.task, makers_[output]),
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
      throw TaskError(std::max(makers_[output], makers_[*outer]),
                      sformat("{}, an output of {}, is inside {}, an output of {}", quote(keys_[output]),
                              quote(name_of(makers_[output])), quote(keys_[*outer]), quote(name_of(makers_[*outer]))));
    }
    if (is_temp_[*outer] && !is_temp_[output]) {
      throw TaskError(makers_[output],
                      sformat("{}, an output of {}, would be deleted with the temp {}", quote(keys_[output]),
                              quote(name_of(makers_[output])), quote(keys_[*outer])));
    }
  };
  for (Node output = 0; output < outputs(); ++output) check(keys_[output], output);
  for (Node alias = 0; alias < aliases_.size(); ++alias) check(aliases_[alias], aliased_[alias]);
  for (Node file = 0; file < redirections_.size(); ++file) {
    const auto output = output_around(redirections_[file]);
    if (!output || makers_[*output] == redirectors_[file] || is_special(std::string(redirections_[file]))) continue;
    throw shared_by_two(keys_[*output], makers_[*output], redirectors_[file], name_of);
  }
}

// Returns the guessed reads that close no cycle: res/*/q does not wait for res/summary, if that is made from what the
// pattern gathers.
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

Edges FileLinks::link(Node tasks, const NameOf& name_of, std::span<const Edge> given, std::span<const Node> places) {
  if (empty_) return {};
  refuse_nested_outputs(name_of);
  Findings findings;
  Edges& reads = findings.reads;
  has_other_inputs_.assign(tasks, false);
  for (const Input& input : std::exchange(inputs_, {})) {
    if (!output_at(input.key)) has_other_inputs_[input.task] = true;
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
  std::ranges::sort(reads, {}, [&](const Edge& read) {
    return std::tuple(read.from, places.empty() ? 0 : places[makers_[read.to]], read.to);
  });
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
