// run-task-supervisor CHANNEL_FD LOG_FD LOG_PATH: a supervisor for a driver, which is too large to fork one.

#include "cli/program.h"
#include "supervisor/supervisor.h"

int main(int argc, char** argv) {
  return tu::cli::run_program("run-task", [&] {
    if (argc != 4) throw tu::usage_error("this helper is started by run-task");
    const auto descriptor = [argv](int index) {
      const auto fd = static_cast<int>(tu::parse_integer(argv[index], 3, INT32_MAX));
      fcntl(fd, F_SETFD, FD_CLOEXEC);
      return tu::Fd(fd);
    };
    return tu::run::serve(descriptor(1), descriptor(2), argv[3]);
  });
}
