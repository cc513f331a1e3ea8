// What the allocation that we are in has to give.
#pragma once

#include "text/text.h"

namespace tu::run {

bool inside_allocation();
// On all its nodes.
int64_t allocated_cpus();
// The sum of a list such as "16(x2),8".
int64_t parse_cpus_per_node(std::string_view list);

struct AllocatedNode {
  int64_t cpus = 0;
  // These are left empty where Slurm tells of no GPU in the whole job.
  int64_t gpus = 0;
  std::string name;
};
// In Slurm's order. No variable tells the GPUs of each node, so this asks scontrol.
std::vector<AllocatedNode> allocated_nodes();
// From what `scontrol --details show job` prints, which may be of several jobs of an array.
std::vector<int64_t> parse_gpus_by_node(std::string_view details, std::string_view job_id);

}  // namespace tu::run
