// run-task-observer plays two roles for --observe:
// run-task-observer trace                                 the tracer, whose stdin is its channel
// run-task-observer wrap FD TRACER_PID PROGRAM WORD...    the wrapper, which becomes the command
#include <unistd.h>

#include "cli/program.h"
#include "error/error.h"
#include "observer/tracer.h"
#include "text/units.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&]() -> int {
    const std::string_view role = argc > 1 ? argv[1] : "";
    if (role == "trace") run::trace_command(run::Channel(Fd(STDIN_FILENO)));
    if (role != "wrap" || argc < 6) throw usage_error("this helper is started by run-task");
    const auto number = [argv](int index) { return static_cast<int>(parse_integer(argv[index], 1, INT32_MAX)); };
    return run::wrap_command(run::Channel(Fd(number(2))), number(3), argv[4], argv + 5);
  });
}
