// run-task-slurm job ORDERS, or step ORDERS INDEX: what sbatch and srun start.
#include "base/environment.h"
#include "cli/program.h"
#include "process/launch.h"
#include "slurm/on_node.h"

int main(int argc, char** argv) {
  using namespace tu;
  return cli::run_program("run-task", [&] {
    remember_inheritance();
    if (argc < 3) throw usage_error("this helper is started by run-task");
    const run::Orders orders = run::read_orders(argv[2]);
    if (argc == 3)
      return run::run_job(
          orders, argv[2],
          static_cast<size_t>(orders.orders.size() > 1 ? env_integer("SLURM_ARRAY_TASK_ID").value_or(0) : 0));
    const auto index = static_cast<size_t>(parse_integer(argv[3], 0, INT32_MAX));
    return run::run_rank(orders, run::stem_of(argv[2], index), orders.orders.at(index).job);
  });
}
