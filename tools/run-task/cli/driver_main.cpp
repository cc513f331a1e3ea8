// run-task-driver: what run-task becomes in order to run many tasks. It takes the same arguments.
#include <malloc.h>

#include "cli/loaded.h"
#include "cli/modes.h"
#include "process/launch.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&] {
    remember_inheritance();
    mallopt(M_TOP_PAD, 4 * kMiB);  // a thread's heap would otherwise grow by one system call for each page
    const auto options = run::parse_options(argc, argv);
    if (!options) return 0;
    const std::unique_ptr<run::SlurmClient> slurm = run::command_client();
    switch (options->mode) {
      case run::Mode::print_tasks:
        run::print_tasks(*options);
        return 0;
      case run::Mode::status:
        options->log.empty() ? run::show_leases(options->json) : run::show_status(options->log, options->json, *slurm);
        return 0;
      case run::Mode::cancel:
        return run::cancel_run(options->log, *slurm, options->task.name).conclude();
      case run::Mode::map:
        return run::run_map(*options, run::local_executor).conclude();
      case run::Mode::graph:
        return run::run_graph(*options, run::local_executor, *slurm).conclude();
      default:
        return run::judge_single(*options, *slurm);
    }
  });
}
