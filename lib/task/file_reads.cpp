// The part of FileLinks that finds, once all outputs are known, which of them each input reads.
#include <algorithm>
#include <filesystem>

#include "graph/cycles.h"
#include "sys/paths.h"
#include "task/by_ending.h"
#include "task/file_links.h"
#include "task/inner_links.h"

namespace tu {

constexpr std::string_view kWildcards = "*?[]\\";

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

}  // namespace tu
