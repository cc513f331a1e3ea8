// The machine's shape as plain data, and the choice of CPUs and GPUs on it. Pure logic.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tu::run {

struct Topology {
  struct Cpu {
    int number = 0;
    int core = 0;
    int node = 0;  // NUMA
  };
  struct Gpu {
    std::string name;
    int node = -1;  // negative if unknown
  };

  std::vector<Cpu> cpus;
  std::vector<Gpu> gpus;
  bool amd = false;

  int node_of_gpu(const std::string& name) const;
};

// `count` of the `free` CPUs, ascending: on one NUMA node if one has enough, that being one of `near` if
// possible, and whole cores before parts of cores.
std::vector<int> choose_cpus(const Topology& topology, std::span<const int> free, size_t count,
                             std::span<const int> near);

// Positions in `nodes`, which has each free GPU's NUMA node, ascending: of one node if one has enough.
std::vector<size_t> choose_gpus(std::span<const int> nodes, size_t count);

}  // namespace tu::run
