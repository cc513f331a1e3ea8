// run-task-probe topology cpus|gpus, or events FILE: answers a supervisor on stdout, in the wire format.
#include <unistd.h>

#include "cli/program.h"
#include "probe/discover.h"
#include "probe/events.h"
#include "wire.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&] {
    if (argc != 3) throw usage_error("this helper is started by run-task");
    const std::string argument = argv[2];
    const std::string answer =
        std::string_view(argv[1]) == "events"
            ? run::wire::encode(run::read_events({std::make_unique<FileSource>(argument), "RUN_TASK_EVENTS"}))
            : run::wire::encode(run::discover(argument == "gpus"));
    write_all(STDOUT_FILENO, answer, "stdout");
    return 0;
  });
}
