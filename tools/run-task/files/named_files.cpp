#include "files/named_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using Use = Mention::Use;

std::string search_path(const Task& task) {
  static const std::string inherited = env_or("PATH", "/usr/local/bin:/usr/bin:/bin");
  const std::string* own = lookup(task.env, "PATH");
  return own != nullptr ? *own : inherited;
}

// Returns the path of the first program of that name on the task's PATH. With `skips_system`, the system's own
// directories are not searched.
std::string search(const Task& task, const std::string& word, bool skips_system) {
  const std::string directories = search_path(task);
  for (const std::string_view directory : split(directories, ':')) {
    std::string place = from_cwd(task.cwd, std::string(directory.empty() ? "." : directory).append("/").append(word));
    if (skips_system && is_a_system_file(file_key("", place))) continue;
    if (is_regular_file(place) && access(place.c_str(), X_OK) == 0) return place;
  }
  return "";
}

// A link to a system file counts as one too, as a virtual environment's python is.
bool leads_to_a_system_file(const std::string& place) {
  std::error_code ignored;
  return is_a_system_file(file_key("", place)) ||
         is_a_system_file(file_key("", std::filesystem::canonical(place, ignored)));
}

// The files that a task declares. A few are searched in order, and many through a set.
class Declared {
 public:
  Declared(const Files& inputs, const Files& outputs) : inputs_(inputs), outputs_(outputs) {
    constexpr size_t kFew = 16;
    if (inputs.size() + outputs.size() <= kFew) return;
    for (const Files* files : {&inputs, &outputs}) {
      for (const File& file : *files) keys_.insert(file.key);
    }
  }

  bool has(std::string_view key) const {
    if (!keys_.empty()) return keys_.contains(key);
    const auto is_it = [key](const File& file) { return file.key == key; };
    return std::ranges::any_of(inputs_, is_it) || std::ranges::any_of(outputs_, is_it);
  }

  bool has_output_around(std::string_view key) const {
    return std::ranges::any_of(outputs_, [key](const File& output) { return is_inside(key, output.key); });
  }

 private:
  const Files& inputs_;
  const Files& outputs_;
  std::unordered_set<std::string_view> keys_;
};

}  // namespace

bool is_a_system_file(std::string_view key) {
  constexpr std::array kDirectories{"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/etc/", "/sys/"};
  const auto holds_it = [key](std::string_view directory) { return key.starts_with(directory); };
  return key.starts_with('/') && (is_device_path(key) || std::ranges::any_of(kDirectories, holds_it));
}

NamedFiles::NamedFiles(const std::string& log_path) : log_key_(file_key("", log_path)) {}

bool NamedFiles::is_a_system_program(const Task& task, const std::string& word) {
  const std::string place = search(task, word, false);
  return !place.empty() && leads_to_a_system_file(place);
}

// Most words are no programs, so the system's directories are searched only to see whether they hide one that is.
const std::string& NamedFiles::program_called(const Task& task, const std::string& word) {
  constexpr size_t kMostRemembered = 10'000;
  const std::string* own = lookup(task.env, "PATH");
  std::string how = own != nullptr ? task.cwd + ':' + *own : task.cwd;
  if (how != search_ || programs_.size() > kMostRemembered) programs_.clear();
  search_ = std::move(how);
  const auto [known, is_new] = programs_.try_emplace(word);
  if (is_new) known->second = search(task, word, true);
  if (is_new && !known->second.empty() && is_a_system_program(task, word)) known->second.clear();
  return known->second;
}

std::vector<NamedFile> NamedFiles::candidates(const Task& task, const Files& inputs, const Files& outputs) {
  const Declared declared(inputs, outputs);
  std::vector<NamedFile> found;
  for (Mention& mention : words_mentioned(task)) {
    const std::string& word = mention.word;
    if (is_a_system_file(word) && is_a_system_file(file_key("", word))) continue;
    if (task.declares_files() && has_late_placeholder(word)) continue;
    const bool is_bare = word.find('/') == std::string::npos;
    const bool is_a_command = is_bare && mention.use == Use::command;
    if (!is_a_command && task.cwd.empty() && declared.has(word)) continue;
    const bool may_be_a_program = is_a_command || (is_bare && mention.use != Use::target && is_letter(word[0]));
    const std::string* program = may_be_a_program ? &program_called(task, word) : nullptr;
    const bool is_on_path =
        program != nullptr && !program->empty() && (is_a_command || !is_regular_file(from_cwd(task.cwd, word)));
    if (is_a_command && !is_on_path) continue;
    File file = is_on_path ? File("", *program) : File(task.cwd, word);
    file.path = word;
    const bool is_the_log = file.key == log_key_ || is_inside(file.key, log_key_);
    if (is_the_log || is_a_system_file(file.key) || declared.has(file.key) || declared.has_output_around(file.key))
      continue;
    if (mention.use == Use::command && !is_on_path && leads_to_a_system_file(file.place)) continue;
    // In `cc -o x x.c && ./x`, the first mention of the program decides what it is.
    const auto is_it = [&file](const NamedFile& earlier) { return earlier.file.key == file.key; };
    if (mention.use != Use::operand && std::ranges::any_of(found, is_it)) continue;
    found.push_back({std::move(file), mention.use, is_on_path});
  }
  return found;
}

bool is_its_own_code(const Task& task, const NamedFile& named) {
  if (named.use == Use::target) return false;
  if (named.use != Use::operand || named.is_on_path) return true;
  // Only the first program counts, since a script may build one that it runs later.
  if (base_name(named.file.path) == main_program(task.cmd).first_program) return true;
  std::array<char, 2> start{};
  return read(try_open(named.file.place, O_RDONLY | O_NONBLOCK).get(), start.data(), start.size()) == 2 &&
         start == std::array{'#', '!'};
}

}  // namespace tu::run
