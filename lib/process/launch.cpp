#include "process/launch.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu {
namespace {

struct Inheritance {
  sigset_t mask{};
  std::optional<rlimit> descriptor_limit;  // set once ours has been raised
};

Inheritance& inheritance() {
  static Inheritance noted = [] {
    Inheritance found;
    sigprocmask(SIG_BLOCK, nullptr, &found.mask);
    std::signal(SIGCHLD, SIG_DFL);  // while it is ignored, children cannot be waited for
    return found;
  }();
  return noted;
}

// Lives in the parent's memory, which the child of vfork() shares until it calls exec.
struct Child {
  const Launch& request;
  std::vector<char*> environment = request.environment.entries();
  pid_t parent = getpid();
  std::array<cpu_set_t, 8> cpus{};
  volatile int error = 0;
  const char* volatile failed_step = nullptr;

  // Returns the step that failed, if any. It may neither allocate nor throw.
  const char* prepare() {
    if (request.process_group >= 0) setpgid(0, request.process_group);
    if (request.dies_with_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
      return "tie to run-task";
    }
    // From stderr down, so that "stdout goes where stderr goes" follows a redirected stderr.
    for (int fd = 2; fd >= 0; --fd) {
      const int source = request.stdio[static_cast<size_t>(fd)];
      if (source >= 0 && dup2(source, fd) < 0) return "redirect";
    }
    for (const int fd : request.extra_fds) fcntl(fd, F_SETFD, 0);
    if (!request.cwd.empty() && chdir(request.cwd.c_str()) != 0) return "enter the directory";
    if (!request.cpus.empty()) {
      if (sched_setaffinity(0, sizeof cpus, cpus.data()) != 0) return "bind to the CPUs";
      sched_getaffinity(0, sizeof cpus, cpus.data());
    }
    restore_inheritance();
    return nullptr;
  }

  // This uses vfork(), since fork() copies page tables, and posix_spawn() can neither bind the child to CPUs nor tie it
  // to its parent. Under TSan, valgrind and QEMU's user mode, vfork() is a fork(), so a failure shows only as status
  // 127.
  [[gnu::noinline]] pid_t start(const char* program, char* const* argv) {
    error = 0;
    const pid_t pid = vfork();
    if (pid == 0) {
      failed_step = prepare();
      if (failed_step == nullptr) execve(program, argv, environment.data());
      error = errno;
      _exit(127);
    }
    if (pid < 0) throw os_error("cannot start a process");
    if (error != 0) wait_for(pid);
    return pid;
  }
};

}  // namespace

std::optional<std::string> Environment::get(const std::string& name) const {
  const auto change = changes_.find(name);
  if (change == changes_.end()) return env(name.c_str());
  if (change->second.empty()) return std::nullopt;
  return change->second.substr(name.size() + 1);
}

std::vector<char*> Environment::entries() const {
  std::vector<char*> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes_.contains(std::string_view(*entry, std::strcspn(*entry, "=")))) all.push_back(*entry);
  }
  for (const auto& [name, entry] : changes_) {
    if (!entry.empty()) all.push_back(const_cast<char*>(entry.c_str()));
  }
  all.push_back(nullptr);
  return all;
}

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  return pointers;
}

void remember_inheritance() { inheritance(); }

void restore_inheritance() {
  const Inheritance& inherited = inheritance();
  if (inherited.descriptor_limit) setrlimit(RLIMIT_NOFILE, &*inherited.descriptor_limit);
  sigprocmask(SIG_SETMASK, &inherited.mask, nullptr);
}

size_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur < limit.rlim_max) {
    inheritance().descriptor_limit = limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return limit.rlim_cur;
}

std::string find_program(const Launch& request) {
  const std::string& name = request.argv.front();
  if (name.find('/') != std::string::npos) return name;
  int code = ENOENT;
  const std::string search = request.environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view directory : split(search, ':')) {
    std::string path = sformat("{}/{}", directory.empty() ? "." : directory, name);
    const std::string from_here = path[0] == '/' || request.cwd.empty() ? path : sformat("{}/{}", request.cwd, path);
    struct stat info {};
    if (!status_of(from_here, info) || !S_ISREG(info.st_mode)) continue;
    if (access(from_here.c_str(), X_OK) == 0) return path;
    code = EACCES;
  }
  if (request.environment.get(sformat("BASH_FUNC_{}%%", name)))
    throw LaunchError(name, code, "; it is a function of bash, so call it from a -c script");
  const std::string here = sformat("{}/{}", request.cwd.empty() ? "." : request.cwd, name);
  const bool is_here = access(here.c_str(), F_OK) == 0 && !is_directory(here);
  throw LaunchError(name, code, is_here ? "; it is not in PATH, so write " + quote("./" + name) : "");
}

Launched launch(const Launch& request) {
  remember_inheritance();
  std::string program = find_program(request);
  Child child{request};
  for (const int cpu : request.cpus) CPU_SET_S(static_cast<size_t>(cpu), sizeof child.cpus, child.cpus.data());
  std::vector<char*> argv = pointers_to(request.argv);
  Launched launched{child.start(program.c_str(), argv.data())};
  if (child.error == ENOEXEC) {  // a script with no #! line, which execvp() too gives to the shell
    std::string shell = "/bin/sh";
    argv[0] = program.data();
    argv.insert(argv.begin(), shell.data());
    launched.pid = child.start(shell.c_str(), argv.data());
  }
  if (const char* step = child.failed_step)
    throw os_error(trim(sformat("cannot {} {}", step, request.cwd)), child.error);
  if (child.error != 0) throw LaunchError(request.argv.front(), child.error);
  for (const int cpu : request.cpus) {
    if (CPU_ISSET_S(static_cast<size_t>(cpu), sizeof child.cpus, child.cpus.data())) launched.cpus.push_back(cpu);
  }
  return launched;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace tu
