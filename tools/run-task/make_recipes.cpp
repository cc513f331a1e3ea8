#include "make_recipes.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/environment.h"
#include "base/format.h"
#include "base/ids.h"
#include "base/paths.h"
#include "base/text.h"
#include "lease/lease.h"
#include "log.h"
#include "plain_command.h"
#include "single.h"
#include "site.h"
#include "wire.h"

namespace tu::run {
namespace {

// The links live in a directory whose name is this and 32 hex digits.
constexpr std::string_view kMarker = "/run-task-shell-";
constexpr size_t kMarkerSize = kMarker.size() + 32;
// Under it, a shell that is to be found in PATH.
constexpr std::string_view kInPath = "/.path/";

// What every recipe inherits from the command line.
struct Inherited {
  Task task;
  Settings settings;
  std::string log;
  int log_fd = -1;
};

template <class Io>
void members(Io& io, Inherited& i) {
  io(i.task, i.settings, i.log, i.log_fd);
}

std::string from_hex(std::string_view hex) {
  const auto digit = [](char c) { return is_digit(c) ? c - '0' : c - 'a' + 10; };
  std::string bytes;
  for (size_t i = 0; i + 1 < hex.size(); i += 2) bytes += static_cast<char>(digit(hex[i]) * 16 + digit(hex[i + 1]));
  return bytes;
}

void link_to(const std::string& target, const std::string& link) {
  if (symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) throw os_error(link);
}

// The directory is the same for every run of one installation, so nothing needs to outlive make to remove it.
std::string make_links() {
  const std::string program = installed_path("bin/run-task");
  std::string links = sformat("{}{}{}", lock_directory(), kMarker, stable_id({program}));
  if (shell_word(links) != links || links.find_first_of("%:=,") != std::string::npos) {
    throw usage_error("--make needs RUN_TASK_LOCKS to be a path with no spaces or punctuation");
  }
  make_directories(links + "/bin", 0700);
  link_to(program, links + "/bin/sh");
  link_to(installed_path("share/taskutils/run-task.mk"), links + "/run-task.mk");
  if (access((links + "/run-task.mk").c_str(), R_OK) != 0)
    throw os_error(installed_path("share/taskutils/run-task.mk"));
  return links;
}

[[noreturn]] void become(Strings words) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  throw LaunchError(words[0], errno);
}

// A sub-make's names are given from the top make's directory, so that equal names in two directories stay apart.
std::string from_top(std::string_view name) {
  static const std::string top = env_or("RUN_TASK_MAKE_TOP");
  static const std::string here = absolute_path("");
  if (top == here || name.starts_with('/')) return std::string(name);
  return (std::filesystem::path(here) / name).lexically_normal().lexically_relative(top).string();
}

std::string take_variable(const std::string& name) {
  std::string value = env_or(name.c_str());
  unsetenv(name.c_str());
  return value;
}

// Wherever the Makefile used $(SHELL), the command is to see the real one.
std::string unwrapped(std::string_view text, const std::string& links) {
  return replace_all(replace_all(text, links + std::string(kInPath), ""), links, "");
}

void unwrap_environment(const std::string& links) {
  StringMap changed;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with("RUN_TASK_") || text.starts_with("MAKEFILES=") || text.find(links) == std::string_view::npos)
      continue;
    changed.emplace_back(text.substr(0, equals), unwrapped(text.substr(equals + 1), links));
  }
  for (const auto& [name, value] : changed) setenv(name.c_str(), value.c_str(), 1);
}

bool runs_make(std::string recipe, std::string_view make) {
  std::ranges::replace_if(
      recipe, [](char c) { return is_blank(c) || std::string_view(";&|()\"'").find(c) != std::string_view::npos; },
      ' ');
  return !make.empty() && sformat(" {} ", recipe).find(sformat(" {} ", make)) != std::string::npos;
}

}  // namespace

void become_make(Options options) {
  check_fits(options.task.resources, options.settings);
  const Strings make = std::exchange(options.task.cmd.words, {});
  Inherited inherited{options.task, options.settings};
  if (options.log == "-") {
    inherited.log_fd = fcntl(STDOUT_FILENO, F_DUPFD, 10);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  } else if (!options.log.empty()) {
    inherited.log = absolute_path(Log::open(options.log).path());
  }
  const std::string cwd = std::exchange(inherited.task.cwd, "");
  const std::string links = make_links();
  if (!cwd.empty() && chdir(cwd.c_str()) != 0) throw os_error("cannot enter the directory " + cwd);
  setenv("RUN_TASK_RUN", options.settings.run.c_str(), 1);
  setenv("RUN_TASK_MAKE_OPTIONS", to_hex(wire::encode(inherited)).c_str(), 1);
  setenv("RUN_TASK_MAKE_LINKS", links.c_str(), 1);
  unsetenv("RUN_TASK_MAKE_TOP");
  if (const std::string others = env_or("MAKEFILES"); others.find(links) == std::string::npos) {
    setenv("MAKEFILES", std::string(trim(sformat("{} {}/run-task.mk", others, links))).c_str(), 1);
  }
  become(make);
}

bool is_recipe_shell(std::string_view argv0) {
  const size_t marker = argv0.find(kMarker);
  return marker != std::string_view::npos && argv0.size() > marker + kMarkerSize;
}

int run_recipe(int argc, char** argv) {
  const std::string_view argv0 = argv[0];
  const std::string links(argv0.substr(0, argv0.find(kMarker) + kMarkerSize));
  Strings shell;
  for (int i = 0; i < argc; ++i) shell.push_back(unwrapped(argv[i], links));
  unwrap_environment(links);
  const std::string target = take_variable("RUN_TASK_MAKE_TARGET");
  if (target.empty()) become(shell);  // for $(shell ...)

  auto inherited = wire::decode<Inherited>(from_hex(env_or("RUN_TASK_MAKE_OPTIONS")));
  Options options{std::move(inherited.task), std::move(inherited.settings), inherited.log};
  Task& task = options.task;
  task.name = from_top(target);
  for (int part = 1; part <= 5; ++part) {
    const std::string list = take_variable(sformat("RUN_TASK_MAKE_DEPS_{}", part));
    for (const std::string_view name : split(list, ' ')) {
      if (!name.empty()) task.deps.push_back(from_top(name));
    }
  }
  // Make runs a simple command itself, and /bin/echo is not quite the shell's echo.
  const bool default_shell = shell.size() == 3 && shell[0] == "/bin/sh" && is_one_of(shell[1], {"-c", "-ec"});
  const Strings plain = default_shell ? plain_command(shell[2]) : Strings();
  task.cmd.words = plain.empty() ? shell : plain;
  // A recipe that runs make only waits for other recipes, which would have to share its lease and its limits.
  if (runs_make(shell.back(), take_variable("RUN_TASK_MAKE_PROGRAM"))) {
    task.resources = {};
    task.retries = 0;
  }
  options.settings.parent = parent_id();
  options.settings.process_group = own_process_group();
  return run_single(std::move(options), {.log_fd = inherited.log_fd, .is_recipe = true});
}

}  // namespace tu::run
