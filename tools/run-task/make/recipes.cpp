#include "make/recipes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <filesystem>

#include "host/identity.h"
#include "host/log.h"
#include "host/wire.h"
#include "process/launch.h"
#include "resources/lease.h"
#include "sys/environment.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {

// The links live in a directory whose name is this and 32 hex digits.
constexpr std::string_view kMarker = "/run-task-shell-";
constexpr size_t kMarkerSize = kMarker.size() + 32;
// A link under this subdirectory stands for a shell that is to be found in PATH.
constexpr std::string_view kInPath = "/.path/";
// A target's own shell stands in .SHELLFLAGS between these two.
constexpr std::string_view kOwnShell = "/own-shell.sh";
constexpr std::string_view kOwnShellEnd = "/own-shell-end";

static void link_to(const std::string& target, const std::string& link) {
  if (symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) throw os_error(link);
}

// Avoids /dev/shm and /run/user, which systemd empties when the user logs out.
static std::string lasting_directory() {
  for (const std::string& parent : {absolute_path(env_or("TMPDIR", "/tmp")), std::string("/tmp"), lock_directory()}) {
    const bool is_plain = shell_word(parent) == parent && parent.find_first_of("%:=,") == std::string::npos;
    const bool is_emptied =
        parent != lock_directory() && (parent.starts_with("/dev/shm") || parent.starts_with("/run/"));
    if (!is_plain || is_emptied || access(parent.c_str(), W_OK) != 0) continue;
    std::string path = sformat("{}/taskutils-make-{}", parent, geteuid());
    claim_private_directory(path);
    return path;
  }
  throw usage_error("--make needs TMPDIR to be a directory whose path has no spaces or punctuation");
}

// The directory is the same for every run of one installation, so nothing needs to outlive make to remove it.
static std::string make_links() {
  const std::string program = installed_path("bin/run-task");
  std::string links = sformat("{}{}{}", lasting_directory(), kMarker, stable_id({program}));
  make_directories(links + "/bin", 0700);
  link_to(program, links + "/bin/sh");
  link_to(installed_path("share/taskutils/run-task.mk"), links + "/run-task.mk");
  link_to(installed_path(sformat("libexec/taskutils{}", kOwnShell)), links + std::string(kOwnShell));
  if (access((links + "/run-task.mk").c_str(), R_OK) != 0)
    throw os_error(installed_path("share/taskutils/run-task.mk"));
  return links;
}

[[noreturn]] static void become(const Strings& words) {
  execvp(words[0].c_str(), pointers_to(words).data());
  throw LaunchError(words[0], errno);
}

// A sub-make's names are given from the top make's directory, so that equal names in two directories stay apart.
static std::string from_top(std::string_view name) {
  static const std::string top = env_or("RUN_TASK_MAKE_TOP");
  static const std::string here = absolute_path("");
  if (top == here || name.starts_with('/')) return std::string(name);
  return (std::filesystem::path(here) / name).lexically_normal().lexically_relative(top).string();
}

static std::string take_variable(const std::string& name) {
  std::string value = env_or(name.c_str());
  unsetenv(name.c_str());
  return value;
}

// Wherever the Makefile used $(SHELL), the command is to see the real one.
static std::string unwrapped(std::string text, const std::string& links) {
  const std::string start = links + std::string(kOwnShell) + " ";
  const std::string end = links + std::string(kOwnShellEnd) + " ";
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
    text.erase(at, std::min(text.find(end, at), text.size()) + end.size() - at);
  }
  return replace_all(replace_all(text, links + std::string(kInPath), ""), links, "");
}

// Since make 4.4, $(shell ...) gets the variables of the recipe that it is in. But its output is a pipe to make, while
// a recipe's output is make's own, or a file under --output-sync.
static bool make_reads_our_output() {
  struct stat ours {};
  struct stat makes {};
  if (fstat(STDOUT_FILENO, &ours) != 0 || !S_ISFIFO(ours.st_mode)) return false;
  return stat(sformat("/proc/{}/fd/1", getppid()).c_str(), &makes) == 0 && makes.st_ino != ours.st_ino;
}

static Strings take_prerequisites() {
  std::string list;
  for (int part = 1; part <= 5; ++part) list += take_variable(sformat("RUN_TASK_MAKE_DEPS_{}", part)) + " ";
  Strings spaced_targets;
  const std::string encoded = take_variable("RUN_TASK_MAKE_SPACED");
  for (const std::string_view name : split(encoded, ' ')) spaced_targets.push_back(replace_all(name, "|", " "));
  Strings names = prerequisite_names(list, spaced_targets);
  for (std::string& name : names) name = from_top(name);
  return names;
}

static void unwrap_environment(const std::string& links) {
  StringMap changed;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with("RUN_TASK_") || text.starts_with("MAKEFILES=") || text.find(links) == std::string_view::npos)
      continue;
    changed.emplace_back(text.substr(0, equals), unwrapped(std::string(text.substr(equals + 1)), links));
  }
  for (const auto& [name, value] : changed) setenv(name.c_str(), value.c_str(), 1);
}

static bool runs_make(std::string recipe, std::string_view make) {
  const auto parts_words = [](char c) {
    return is_blank(c) || std::string_view(";&|()\"'").find(c) != std::string::npos;
  };
  std::ranges::replace_if(recipe, parts_words, ' ');
  return !make.empty() && sformat(" {} ", recipe).find(sformat(" {} ", make)) != std::string::npos;
}

void become_make(SingleCommand make) {
  check_fits(make.task.resources, make.settings);
  const Strings words = std::exchange(make.task.cmd.words, {});
  const std::string cwd = std::exchange(make.task.cwd, "");
  std::optional<Log> log;
  if (make.log == "-") {
    make.log.clear();
    make.log_fd = fcntl(STDOUT_FILENO, F_DUPFD, 10);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  } else if (!make.log.empty()) {
    // The log stays open until this process becomes make, so that its file is still there for the recipes.
    const std::string& file = log.emplace(Log::open(make.log)).path();
    make.log = absolute_path(file.empty() ? make.log : file);
  }
  make.is_recipe = true;
  const Fd results(make.task.result_patterns.empty() ? -1 : memfd_create("results", MFD_CLOEXEC));
  if (results) make.results_file = shared_path(results);
  const std::string links = make_links();
  if (!cwd.empty() && chdir(cwd.c_str()) != 0) throw os_error("cannot enter the directory " + cwd);
  setenv("RUN_TASK_RUN", make.settings.run.c_str(), 1);
  setenv("RUN_TASK_MAKE_OPTIONS", to_hex(wire::encode(make)).c_str(), 1);
  setenv("RUN_TASK_MAKE_LINKS", links.c_str(), 1);
  unsetenv("RUN_TASK_MAKE_TOP");
  if (const std::string others = env_or("MAKEFILES"); others.find(links) == std::string::npos) {
    setenv("MAKEFILES", std::string(trim(sformat("{} {}/run-task.mk", others, links))).c_str(), 1);
  }
  if (results) run_make_and_check_results(words, make.task, results);
  become(words);
}

bool is_recipe_shell(std::string_view argv0) {
  const size_t marker = argv0.find(kMarker);
  return marker != std::string_view::npos && argv0.size() > marker + kMarkerSize;
}

SingleCommand recipe_from(int argc, char** argv) {
  const std::string_view argv0 = argv[0];
  const std::string links(argv0.substr(0, argv0.find(kMarker) + kMarkerSize));
  Strings shell(argv, argv + argc);
  if (std::erase(shell, links + std::string(kOwnShellEnd)) > 0) shell.erase(shell.begin());
  for (std::string& word : shell) word = unwrapped(word, links);
  unwrap_environment(links);
  const std::string target = take_variable("RUN_TASK_MAKE_TARGET");
  if (target.empty() || make_reads_our_output()) become(shell);  // This is a $(shell ...).

  auto recipe = wire::decode<SingleCommand>(boost::algorithm::unhex(env_or("RUN_TASK_MAKE_OPTIONS")));
  Task& task = recipe.task;
  task.name = from_top(target);
  task.deps = take_prerequisites();
  // Make runs a simple command itself, and /bin/echo is not quite the shell's echo.
  const bool default_shell = shell.size() == 3 && shell[0] == "/bin/sh" && is_one_of(shell[1], {"-c", "-ec"});
  const Strings plain = default_shell ? plain_command(shell[2]) : Strings();
  task.cmd.words = plain.empty() ? shell : plain;
  // A recipe that runs make only waits for other recipes, which would have to share its lease, its limits and
  // its observer.
  if (runs_make(shell.back(), take_variable("RUN_TASK_MAKE_PROGRAM"))) {
    task.resources = {};
    task.retries = 0;
    task.observe = false;
  }
  recipe.settings.parent = parent_id();
  recipe.settings.process_group = own_process_group();
  return recipe;
}

}  // namespace tu::run
