// run-task-probe topology cpus|gpus, or events FILE: answers a supervisor on stdout, in the wire format.
#include <unistd.h>

#include "cli/program.h"
#include "host/wire.h"
#include "probe/probe.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&] {
    if (argc != 3) throw usage_error("this helper is started by run-task");
    const auto events = [argv] { return run::read_events({std::make_unique<FileSource>(argv[2]), "RUN_TASK_EVENTS"}); };
    const auto topology = [argv] { return run::discover(std::string_view(argv[2]) == "gpus"); };
    const std::string answer =
        is_one_of(argv[1], {"events"}) ? run::wire::encode(events()) : run::wire::encode(topology());
    write_all(STDOUT_FILENO, answer, "stdout");
    return 0;
  });
}
