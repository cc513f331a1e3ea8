#include "resources/jobserver.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/program.h"
#include "sys/environment.h"
#include "text/text.h"
#include "text/units.h"

namespace tu::run {

// The pipe is opened anew, because O_NONBLOCK on the inherited description would apply to make as well.
static Fd reopen_pipe(const std::string& path, int access) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISFIFO(info.st_mode) ? try_open(path, access | O_NONBLOCK) : Fd();
}

// Make closes its pipe for a recipe that it does not take for recursive, and we may since have reused the numbers.
static std::string inherited_path(std::string_view number) {
  const auto fd = static_cast<int>(to_integer(number).value_or(-1));
  return fd > 2 && fcntl(fd, F_GETFD) == 0 ? sformat("/proc/self/fd/{}", fd) : "";
}

std::unique_ptr<Jobserver> Jobserver::connect() {
  const std::string flags = env_or("MAKEFLAGS");
  std::string_view address;
  for (const std::string_view word : split(flags, ' ')) {
    if (word == "--") break;
    if (word.starts_with("--jobserver-auth=") || word.starts_with("--jobserver-fds="))
      address = word.substr(word.find('=') + 1);
  }
  if (address.empty()) return nullptr;
  const bool named = address.starts_with("fifo:");
  const auto ends = split(address, ',');
  Fd read = reopen_pipe(named ? std::string(address.substr(5)) : inherited_path(ends.front()), O_RDONLY);
  Fd write = reopen_pipe(named ? std::string(address.substr(5)) : inherited_path(ends.back()), O_WRONLY);
  if (read && write) return std::make_unique<Jobserver>(std::move(read), std::move(write));
  cli::warn("make has not passed its job slots to this recipe; put + before the recipe to share them");
  return nullptr;
}

bool Jobserver::hold(size_t slots) {
  char token = 0;
  while (tokens_.size() + 1 < slots && read(fd(), &token, 1) == 1) tokens_ += token;
  return tokens_.size() + 1 >= slots;
}

void Jobserver::keep_only(size_t slots) {
  while (!tokens_.empty() && tokens_.size() + 1 > slots && write(write_.get(), &tokens_.back(), 1) == 1)
    tokens_.pop_back();
}

}  // namespace tu::run
