#include "task/task_paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "sys/environment.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu {

std::string normal_path(const std::string& path) {
  std::string text = std::filesystem::path(path).lexically_normal();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

std::string_view climbing_part(std::string_view path) {
  if (path.ends_with("/..")) return path;
  const size_t last = path.rfind("/../");
  return path.substr(0, last == std::string_view::npos ? 0 : last + 3);
}

// Above a link is the directory that holds its target, and not the one that holds the link.
static std::string climb(const std::filesystem::path& path) {
  std::filesystem::path reached;
  for (const std::filesystem::path& part : path) {
    std::error_code error;
    if (part == ".." && std::filesystem::is_symlink(reached, error)) {
      const std::filesystem::path target = std::filesystem::canonical(reached, error);
      if (!error) reached = target;
    }
    reached = normal_path(reached / part);
  }
  return reached;
}

static std::string without_dots(const std::string& path) {
  const std::string start(climbing_part(path));
  if (start.empty()) return normal_path(path);
  thread_local std::unordered_map<std::string, std::string> climbed;
  const auto [known, is_new] = climbed.try_emplace(start);
  if (is_new) known->second = climb(start);
  return normal_path(known->second + path.substr(start.size()));
}

// Returns the kernel's name for our working directory, and the shell's, which may pass through links.
static Strings names_of_our_directory() {
  Strings names{absolute_path("")};
  std::error_code ignored;
  if (const std::string logical = env_or("PWD"); std::filesystem::equivalent(logical, ".", ignored)) {
    names.push_back(normal_path(logical));
  }
  return names;
}

std::string from_cwd(const std::string& cwd, const std::string& path) {
  return cwd.empty() || path.starts_with('/') ? path : cwd + "/" + path;
}

std::string file_key(const std::string& cwd, const std::string& path) {
  std::string key = from_cwd(cwd, path);
  if (key.starts_with('.') || key.ends_with('/') || mentions(key, {"/.", "//"})) key = without_dots(key);
  if (!key.starts_with('/') && !key.starts_with("..")) return key;
  static const Strings ours = names_of_our_directory();
  if (!key.starts_with('/')) key = normal_path(ours[0] + "/" + key);
  for (const std::string& directory : ours) {
    if (key == directory) return ".";
    if (key.starts_with(directory + '/')) return key.substr(directory.size() + 1);
  }
  return key;
}

std::string_view parent_key(std::string_view key) {
  const size_t slash = key.rfind('/');
  if (slash != std::string_view::npos) return key.substr(0, slash);
  return key == "." ? "" : ".";
}

bool is_inside(std::string_view key, std::string_view directory) {
  if (directory == ".") return key != "." && !key.starts_with('/');
  if (directory == "/") return key != "/";
  return key.size() > directory.size() && key.starts_with(directory) && key[directory.size()] == '/';
}

bool is_device_path(std::string_view path) {
  return (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")) || path.starts_with("/proc/");
}

std::string LinkFollower::real_key(std::string_view key) {
  const std::string_view directory = parent_key(key);
  if (directory.empty() || directory == ".") return std::string(key);
  const std::string& real = real_directory(directory);
  return real == directory ? std::string(key) : file_key(real, std::string(key.substr(directory.size() + 1)));
}

// Returns nothing if the directory cannot be listed.
static std::optional<std::set<std::string, std::less<>>> possible_links_and_directories(const std::string& directory) {
  const auto close_it = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_it)> listing(opendir(directory.c_str()));
  if (!listing) return std::nullopt;
  std::set<std::string, std::less<>> names;
  errno = 0;
  while (const dirent* entry = readdir(listing.get())) {
    if (entry->d_type == DT_LNK || entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) names.emplace(entry->d_name);
  }
  return errno == 0 ? std::optional(std::move(names)) : std::nullopt;
}

// Whether the file is known to be neither a link nor a directory. Where a good part of a large directory is asked
// about, one listing is quicker than a question for each name.
bool LinkFollower::is_known_to_be_plain(std::string_view key) {
  constexpr int64_t kFewNames = 256;
  constexpr int64_t kBytesListedInTheTimeOfAName = 500;
  const std::string_view directory = parent_key(key);
  auto known = censuses_.find(directory);
  if (known == censuses_.end()) known = censuses_.emplace(directory, Census()).first;
  Census& census = known->second;
  if (struct stat info{}; ++census.names_asked == kFewNames && status_of(known->first, info))
    census.bytes = info.st_size;
  if (census.bytes > 0 && census.names_asked * kBytesListedInTheTimeOfAName > census.bytes) {
    census.unusual = possible_links_and_directories(known->first);
    census.bytes = 0;  // so that it is not listed again
  }
  return census.unusual && !census.unusual->contains(base_name(key));
}

LinkFollower::Chain LinkFollower::follow(std::string_view key) {
  constexpr size_t kMostLinks = 40;  // as in the kernel
  Chain chain{{real_key(key)}};
  while (chain.keys.size() <= kMostLinks && !is_known_to_be_plain(chain.keys.back())) {
    const std::string& last = chain.keys.back();
    refresh_directories_of(last);
    struct stat info {};
    if (lstat(last.c_str(), &info) != 0) break;
    chain.ends_at_a_directory = S_ISDIR(info.st_mode);
    const std::string target = S_ISLNK(info.st_mode) ? link_target(last) : "";
    if (target.empty()) break;
    chain.keys.push_back(real_key(file_key(std::filesystem::path(last).parent_path(), target)));
  }
  return chain;
}

const std::string& LinkFollower::real_directory(std::string_view key) {
  // Until its real key is known, a directory stands for itself, which ends a loop of links.
  const auto [known, is_new] = directories_.try_emplace(std::string(key), key);
  std::string& real = known->second;
  if (is_new) real = chain(key).back();
  return real;
}

bool is_pattern(const std::string& cwd, const std::string& input) {
  return has_wildcard(input) && !path_exists(from_cwd(cwd, input));
}

std::string escape_wildcards(std::string_view text) {
  std::string literal;
  for (const char c : text) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) literal += '\\';
    literal += c;
  }
  return literal;
}

std::string pattern_key(const std::string& cwd, const std::string& pattern) {
  return file_key(escape_wildcards(cwd.empty() ? cwd : file_key("", cwd)), pattern);
}

std::string_view literal_directory(std::string_view pattern) {
  const size_t slash = pattern.rfind('/', pattern.find_first_of("*?[\\"));
  return pattern.substr(0, slash == std::string_view::npos ? 0 : slash);
}

static bool matches_part(std::string_view pattern, std::string_view path) {
  return fnmatch(std::string(pattern).c_str(), std::string(path).c_str(), FNM_PATHNAME | FNM_PERIOD) == 0;
}

bool matches_pattern(const std::string& pattern, std::string_view path) {
  if (pattern.find("**") == std::string::npos) return matches_part(pattern, path);
  const std::vector<std::string_view> wanted = split(pattern, '/');
  const std::vector<std::string_view> parts = split(path, '/');
  // reached[i] says whether the pattern so far can match the first i parts of the path.
  std::vector<bool> reached(parts.size() + 1);
  reached[0] = true;
  for (size_t at = 0; at < wanted.size(); ++at) {
    const bool is_any_depth = wanted[at] == "**";
    std::vector<bool> next = is_any_depth && at + 1 < wanted.size() ? reached : std::vector<bool>(reached.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      const bool can_start = reached[i] || (is_any_depth && next[i]);
      if (can_start && !(is_any_depth && parts[i].empty()) && matches_part(wanted[at], parts[i])) next[i + 1] = true;
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace tu
