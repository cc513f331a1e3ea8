#include "task/file_links.h"

#include <algorithm>
#include <filesystem>

#include "sys/paths.h"

namespace tu {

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
  return !nearest_among(read_directories_, key).empty();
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

std::vector<Node> FileLinks::makers_for(Node task) const {
  std::vector<Node> makers;
  for (const Node output : read_by(task)) makers.push_back(makers_[output]);
  std::ranges::sort(makers);
  makers.erase(std::unique(makers.begin(), makers.end()), makers.end());
  return makers;
}

}  // namespace tu
