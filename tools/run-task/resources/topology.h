// Holds the machine's topology as plain data, and chooses CPUs and GPUs on it.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tu::run {

struct Topology {
  struct Cpu {
    int number = 0;
    int core = 0;
    int node = 0;  // This is a NUMA node.
  };
  struct Gpu {
    std::string name;
    int node = -1;  // This is negative if unknown.
  };

  std::vector<Cpu> cpus;
  std::vector<Gpu> gpus;
  bool amd = false;

  int node_of_gpu(const std::string& name) const;
};

// Returns `count` of the `free` CPUs in ascending order. They are on one NUMA node if any has enough, preferably a node
// in `near`, and whole cores come before parts of cores.
std::vector<int> choose_cpus(const Topology& topology, std::span<const int> free, size_t count,
                             std::span<const int> near);

// `nodes` has each free GPU's NUMA node. Returns `count` ascending positions in it, all on one node if any has enough.
std::vector<size_t> choose_gpus(std::span<const int> nodes, size_t count);

}  // namespace tu::run
