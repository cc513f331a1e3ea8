// run-task-slurm job ORDERS, step ORDERS INDEX, or worker: what sbatch and srun start.
#include "cli/program.h"
#include "executors/executors.h"
#include "process/launch.h"
#include "slurm/on_node.h"
#include "sys/environment.h"
#include "workers/worker.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&] {
    remember_inheritance();
    if (argc == 2 && std::string_view(argv[1]) == "worker") return run::serve_as_worker(run::local_executor);
    if (argc < 3) throw usage_error("this helper is started by run-task");
    if (argc == 3) return run::run_job(argv[2], env_integer("SLURM_ARRAY_TASK_ID").value_or(0), run::local_executor);
    return run::run_rank(argv[2], parse_integer(argv[3], 0, INT32_MAX), run::local_executor);
  });
}
