#include "process/launch.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"
#include "process/vfork.h"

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

// As execvp() searches, but in the child's PATH and from the child's directory.
std::string find_program(const Launch& request) {
  const std::string& name = request.argv.front();
  if (name.find('/') != std::string::npos) return name;
  int code = ENOENT;
  const std::string search = request.environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view directory : split(search, ':')) {
    std::string path = sformat("{}/{}", directory.empty() ? "." : directory, name);
    const std::string from_here = path[0] == '/' || request.cwd.empty() ? path : sformat("{}/{}", request.cwd, path);
    struct stat info {};
    if (stat(from_here.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    if (access(from_here.c_str(), X_OK) == 0) return path;
    code = EACCES;
  }
  const std::string here = sformat("{}/{}", request.cwd.empty() ? "." : request.cwd, name);
  const bool is_here = access(here.c_str(), F_OK) == 0 && !is_directory(here);
  throw LaunchError(name, code, is_here ? "; it is not in PATH, so write " + quote("./" + name) : "");
}

// Runs between vfork and exec, in the parent's memory: it may neither allocate nor throw.
struct ChildSetup {
  const Launch& request;
  const Inheritance& inherited;
  pid_t parent = getpid();
  std::array<cpu_set_t, 8> mask{};
  const char* failed_step = nullptr;

  bool operator()() {
    if (request.process_group >= 0) setpgid(0, request.process_group);
    if (request.dies_with_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
      return fail("tie to run-task");
    // From stderr down, so that "stdout goes where stderr goes" follows a redirected stderr.
    for (int fd = 2; fd >= 0; --fd) {
      const int source = request.stdio[static_cast<size_t>(fd)];
      if (source >= 0 && dup2(source, fd) < 0) return fail("redirect");
    }
    for (const int fd : request.extra_fds) fcntl(fd, F_SETFD, 0);
    if (!request.cwd.empty() && chdir(request.cwd.c_str()) != 0) return fail("enter the directory");
    if (!request.cpus.empty() &&
        (sched_setaffinity(0, sizeof mask, mask.data()) != 0 || sched_getaffinity(0, sizeof mask, mask.data()) != 0)) {
      return fail("bind to the CPUs");
    }
    if (inherited.descriptor_limit) setrlimit(RLIMIT_NOFILE, &*inherited.descriptor_limit);
    sigprocmask(SIG_SETMASK, &inherited.mask, nullptr);
    return true;
  }

  bool fail(const char* step) {
    failed_step = step;
    return false;
  }
};

Fd memory_file(std::string_view content) {
  // glibc has no wrapper before 2.27, and Linux no such call before 3.17.
  constexpr unsigned kCloseOnExec = 1;
  Fd fd(static_cast<int>(syscall(SYS_memfd_create, "taskutils", kCloseOnExec)));
  if (!fd) fd = temporary_file();
  write_all(fd.get(), content, "a file in memory");
  lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int code, const std::string& hint)
    : Error(ErrorKind::system, os_error("cannot run " + quote(program), code).what() + hint, code),
      status_(code == ENOENT ? 127 : 126) {}

void remember_inheritance() { inheritance(); }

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

Launched launch(const Launch& request) {
  const std::string program = find_program(request);
  ChildSetup setup{request, inheritance()};
  for (const int cpu : request.cpus) CPU_SET_S(static_cast<size_t>(cpu), sizeof setup.mask, setup.mask.data());
  std::vector<const char*> argv;
  for (const std::string& word : request.argv) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  const std::vector<const char*> environment = request.environment.entries();

  VforkResult result = vfork_exec(program, argv.data(), environment.data(), std::ref(setup));
  if (result.error == ENOEXEC) {  // a script with no #! line, which execvp() too gives to the shell
    argv[0] = program.c_str();
    argv.insert(argv.begin(), "/bin/sh");
    result = vfork_exec("/bin/sh", argv.data(), environment.data(), std::ref(setup));
  }
  if (setup.failed_step != nullptr) {
    throw os_error(trim(sformat("cannot {} {}", setup.failed_step, request.cwd)), result.error);
  }
  if (result.error != 0 && !result.forked) throw os_error("cannot start a process", result.error);
  if (result.error != 0) throw LaunchError(request.argv.front(), result.error);

  Launched launched{result.pid, {}};
  for (const int cpu : request.cpus) {
    if (CPU_ISSET_S(static_cast<size_t>(cpu), sizeof setup.mask, setup.mask.data())) launched.cpus.push_back(cpu);
  }
  return launched;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

Captured capture(Launch request, std::string_view input) {
  const std::array files{memory_file(input), memory_file(""), memory_file("")};
  request.stdio = {files[0].get(), files[1].get(), files[2].get()};
  request.process_group = 0;
  const int status = wait_for(launch(request).pid);
  const auto content = [](const Fd& file) {
    lseek(file.get(), 0, SEEK_SET);
    return read_rest(file.get(), "a helper's output");
  };
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), content(files[1]), content(files[2])};
}

}  // namespace tu
