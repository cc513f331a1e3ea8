// Finds the CPUs and GPUs of the allocation that this process is in.
#pragma once

#include "text/text.h"

namespace tu::run {

bool inside_allocation();
// Returns the total for all the nodes.
int64_t allocated_cpus();
// Returns the sum of a list such as "16(x2),8".
int64_t parse_cpus_per_node(std::string_view list);

struct AllocatedNode {
  int64_t cpus = 0;
  // The next two are left empty if the whole job has no GPU.
  int64_t gpus = 0;
  std::string name;
};
// Returns the nodes in Slurm's order. No variable gives each node's GPUs, so this asks scontrol.
std::vector<AllocatedNode> allocated_nodes();
// Reads the output of `scontrol --details show job`, which may describe several jobs of an array.
std::vector<int64_t> parse_gpus_by_node(std::string_view details, std::string_view job_id);

}  // namespace tu::run
