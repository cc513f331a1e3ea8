// A static program that reaches files in the less usual ways: file-user WAY ARGUMENT... It prints what it has read.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <string>
#include <thread>

namespace {

// These calls have the same number on every architecture.
constexpr long kIoUringSetup = 425;
constexpr long kOpenat2 = 437;

int print(long fd) {
  std::array<char, 4096> text{};
  const ssize_t size = read(static_cast<int>(fd), text.data(), text.size());
  return size < 0 || write(STDOUT_FILENO, text.data(), size) != size ? 1 : 0;
}

// Makes the call fail, as a container or a hardened machine does, if it has this argument in that place.
bool forbid(unsigned call, unsigned argument, unsigned place = 0) {
  std::array<sock_filter, 6> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(offsetof(seccomp_data, args) + 8 * place)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, argument, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

// With a timer whose handler does not ask for calls to be made again: no call on the file may fail, and the wait for
// the FIFO must end.
int use_under_signals(const char* file, const char* fifo) {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) {};
  const itimerval often{{0, 500}, {0, 500}};
  if (sigaction(SIGALRM, &action, nullptr) != 0 || setitimer(ITIMER_REAL, &often, nullptr) != 0) return 2;
  for (int i = 0; i < 5000; ++i) {
    if (access(file, R_OK) != 0 || close(open(file, O_RDONLY)) != 0 || close(open("/dev/null", O_RDONLY)) != 0)
      return 1;
  }
  return open(fifo, O_RDONLY) < 0 && errno == EINTR ? 0 : 1;
}

// Listens at the path, and runs the command meanwhile; or with no command, connects to the path.
int use_socket(const std::string& path, char** command) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  const auto* place = reinterpret_cast<const sockaddr*>(&address);
  if (command[0] == nullptr) return connect(fd, place, sizeof address) == 0 ? 0 : 1;
  if (bind(fd, place, sizeof address) == 0 && listen(fd, 16) == 0) execvp(command[0], command);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string way = argv[1];
  const char* path = argv[2];
  if (way == "open") return print(open(path, O_RDONLY));
  if (way == "read-write") return print(open(path, O_RDWR));
  if (way == "openat") return print(openat(open(path, O_PATH | O_DIRECTORY), argv[3], O_RDONLY));
  if (way == "fchdir") return fchdir(open(path, O_RDONLY)) != 0 ? 1 : print(open(argv[3], O_RDONLY));
  if (way == "chroot") return chroot(path) != 0 || chdir("/") != 0 ? 1 : print(open(argv[3], O_RDONLY));
  if (way == "hidden") return prctl(PR_SET_DUMPABLE, 0) != 0 ? 1 : print(open(path, O_RDONLY));
  if (way == "socket") return use_socket(path, argv + 3);
  if (way == "without-ptrace" && forbid(SYS_ptrace, PTRACE_SEIZE)) execvp(argv[2], argv + 2);
  if (way == "without-seccomp" && forbid(SYS_seccomp, SECCOMP_SET_MODE_FILTER) && forbid(SYS_prctl, PR_SET_SECCOMP))
    execvp(argv[2], argv + 2);
  // The flags are SECCOMP_FILTER_FLAG_NEW_LISTENER and SECCOMP_FILTER_FLAG_SPEC_ALLOW.
  if (way == "without-notification" && forbid(SYS_seccomp, 8 | 4, 1)) execvp(argv[2], argv + 2);
  if (way == "under-signals") return use_under_signals(path, argv[3]);
  if (way == "openat2") {
    const std::array<unsigned long long, 3> how{O_RDONLY};
    const long fd = syscall(kOpenat2, AT_FDCWD, path, how.data(), sizeof how);
    return print(fd < 0 && errno == ENOSYS ? open(path, O_RDONLY) : fd);
  }
  if (way == "io-uring") {
    std::array<char, 120> parameters{};
    syscall(kIoUringSetup, 1, parameters.data());
    return print(open(path, O_RDONLY));
  }
  if (way == "thread") {
    int status = 0;
    std::thread([&] { status = print(open(path, O_RDONLY)); }).join();
    return status;
  }
  if (way == "exec-in-thread") {
    std::thread([&] { execlp("cat", "cat", path, nullptr); }).join();
    return 1;
  }
  return 2;
}
