#include "cli/replayed_input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "error/error.h"
#include "process/launch.h"
#include "text/units.h"

namespace tu::run {
namespace {

// Beyond this, a copy would fill TMPDIR for the sake of a retry that is seldom needed.
constexpr off_t kLargestCopy = kGiB;

// A command that has read this much will read on, so from there speed matters more than what is left in the pipe.
constexpr off_t kEnoughToReadAhead = 64 * kKiB;
constexpr size_t kPage = 4096;

// At first the command's pipe holds one page, so it has room only when the command has read all that it was given.
class Feeder {
 public:
  Feeder(int source, int copy, Fd to_command, int control)
      : source_(source), copy_(copy), to_command_(std::move(to_command)), control_(control) {}

  // Returns whether the copy is whole, once run-task has said that the attempt is over.
  bool run() {
    bool goes_on = replay();
    while (goes_on && copied_ < kEnoughToReadAhead) goes_on = await(source_, POLLIN) && pass_on_some();
    while (goes_on) goes_on = await(source_, POLLIN) && read_ahead();
    to_command_.reset();
    readable(control_, -1);
    return is_whole_;
  }

 private:
  // Waits for the event, and returns false once the attempt is over.
  bool await(int fd, short event) const {
    std::array<pollfd, 2> watched{{{fd, event, 0}, {control_, POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) < 0) {
    }
    return watched[1].revents == 0;
  }

  bool give(std::string_view bytes) {
    if (copied_ >= kEnoughToReadAhead && !std::exchange(is_wide_, true)) widen_pipe(to_command_.get());
    for (ssize_t given = 0; !bytes.empty(); bytes.remove_prefix(given)) {
      given = std::max<ssize_t>(write(to_command_.get(), bytes.data(), bytes.size()), 0);
      if ((given == 0 && errno != EAGAIN) || !await(to_command_.get(), POLLOUT)) return false;
    }
    return true;
  }

  void add_to_copy(ssize_t size) {
    is_whole_ = is_whole_ && size >= 0 && copied_ < kLargestCopy &&
                (size == 0 || pwrite(copy_, block_.data(), size, copied_) == size);
    copied_ += size;
  }

  bool replay() {
    for (ssize_t size = 0; (size = pread(copy_, block_.data(), block_.size(), copied_)) > 0;) {
      copied_ += size;
      if (!give({block_.data(), static_cast<size_t>(size)})) return false;
    }
    return true;
  }

  bool read_ahead() {
    const ssize_t size = read(source_, block_.data(), block_.size());
    if (size <= 0) return size < 0 && errno == EAGAIN;
    add_to_copy(size);
    return give({block_.data(), static_cast<size_t>(size)});
  }

  // Shows the command some bytes without taking them, and then takes those that it has read.
  bool pass_on_some() {
    ssize_t shown = tee(source_, to_command_.get(), kPage, 0);
    if (shown < 0 && errno == EINVAL) {
      shown = recv(source_, block_.data(), kPage, MSG_PEEK);
      if (shown > 0) shown = write(to_command_.get(), block_.data(), shown);
    }
    if (shown <= 0) return shown < 0 && errno == EAGAIN;
    const bool goes_on = await(to_command_.get(), POLLOUT);
    int unread = 0;
    ioctl(to_command_.get(), FIONREAD, &unread);
    add_to_copy(shown > unread ? read(source_, block_.data(), shown - unread) : 0);
    return goes_on && unread == 0;
  }

  int source_;
  int copy_;
  Fd to_command_;
  int control_;
  std::array<char, 65536> block_{};
  bool is_wide_ = false;
  off_t copied_ = 0;
  bool is_whole_ = true;
};

}  // namespace

ReplayedInput::ReplayedInput() : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  struct stat info {};
  if (fstat(STDIN_FILENO, &info) != 0 || !(S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))) return;
  pipe_ = duplicate(STDIN_FILENO);
  try {
    copy_ = temporary_file();
  } catch (const Error&) {
    copy_.reset();  // an attempt that reads nothing can still be repeated
  }
  start_feeder();
}

ReplayedInput::~ReplayedInput() {
  if (feeder_ > 0) stop_feeder();
}

bool ReplayedInput::start_again() {
  if (!pipe_) return start_ < 0 || lseek(STDIN_FILENO, start_, SEEK_SET) >= 0;
  if (!stop_feeder()) return false;
  start_feeder();
  return true;
}

void ReplayedInput::start_feeder() {
  Pipe to_command = make_pipe();
  fcntl(to_command.write.get(), F_SETPIPE_SZ, 1);
  fcntl(to_command.write.get(), F_SETFL, O_NONBLOCK);
  auto [ours, its] = socket_pair(SOCK_STREAM);
  feeder_ = fork();
  if (feeder_ < 0) throw os_error("cannot start a process");
  if (feeder_ == 0) {
    sigset_t all{};
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ours.reset();
    to_command.read.reset();
    close(STDIN_FILENO);
    const char is_whole = Feeder(pipe_.get(), copy_.get(), std::move(to_command.write), its.get()).run() ? 1 : 0;
    _exit(write(its.get(), &is_whole, 1) == 1 ? 0 : 1);
  }
  control_ = std::move(ours);
  dup2(to_command.read.get(), STDIN_FILENO);
}

bool ReplayedInput::stop_feeder() {
  char is_whole = 0;
  shutdown(control_.get(), SHUT_WR);
  const bool has_answered = read(control_.get(), &is_whole, 1) == 1;
  wait_for(std::exchange(feeder_, -1));
  dup2(pipe_.get(), STDIN_FILENO);
  return has_answered && is_whole == 1;
}

}  // namespace tu::run
