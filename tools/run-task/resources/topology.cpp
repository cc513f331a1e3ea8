#include "resources/topology.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace tu::run {
namespace {

struct Core {
  std::vector<int> free;
  size_t size = 0;
  bool whole() const { return free.size() == size; }
};

struct NumaNode {
  std::map<int, Core> cores;
  size_t free = 0;
  size_t in_whole_cores = 0;
};

void take_from(NumaNode& node, size_t count, std::vector<int>& chosen) {
  const auto take = [&](Core& core) {
    for (; count > 0 && !core.free.empty(); --count) {
      chosen.push_back(core.free.front());
      core.free.erase(core.free.begin());
    }
  };
  for (auto& [number, core] : node.cores) {
    if (core.whole() && core.size <= count) take(core);
  }
  // What is left over goes to a core that is already shared, before another is broken into.
  for (auto& [number, core] : node.cores) {
    if (!core.whole()) take(core);
  }
  for (auto& [number, core] : node.cores) take(core);
}

}  // namespace

int Topology::node_of_gpu(const std::string& name) const {
  const auto gpu = std::ranges::find(gpus, name, &Gpu::name);
  return gpu == gpus.end() ? -1 : gpu->node;
}

std::vector<int> choose_cpus(const Topology& topology, std::span<const int> free, size_t count,
                             std::span<const int> near) {
  std::map<int, Topology::Cpu> known;
  for (const int number : free)
    known[number] = {number, -1 - number, 0};  // Each CPU is a core, unless the topology knows better.
  for (const Topology::Cpu& cpu : topology.cpus) known[cpu.number] = cpu;
  std::map<int, NumaNode> nodes;
  for (const auto& [number, cpu] : known) ++nodes[cpu.node].cores[cpu.core].size;
  for (const int number : free) {
    NumaNode& node = nodes[known[number].node];
    Core& core = node.cores[known[number].core];
    core.free.push_back(number);
    ++node.free;
    if (core.whole()) node.in_whole_cores += core.size;
  }

  std::vector<int> chosen;
  while (chosen.size() < count && !nodes.empty()) {
    const size_t wanted = count - chosen.size();
    // The fullest node that fits is best, which keeps room for large requests. If none fits, the emptiest is.
    const auto best = std::ranges::min_element(nodes, {}, [&](const auto& entry) {
      const NumaNode& node = entry.second;
      const bool fits = node.free >= wanted;
      return std::tuple(!fits, std::ranges::count(near, entry.first) == 0, wanted > 1 && node.in_whole_cores < wanted,
                        fits ? node.free : ~node.free);
    });
    take_from(best->second, wanted, chosen);
    nodes.erase(best);
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

std::vector<size_t> choose_gpus(std::span<const int> nodes, size_t count) {
  std::map<int, std::vector<size_t>> by_node;
  std::vector<size_t> chosen;
  for (size_t i = 0; i < nodes.size(); ++i) {
    by_node[nodes[i]].push_back(i);
    chosen.push_back(i);
  }
  for (const auto& [node, together] : by_node) {
    if (together.size() >= count && together.size() < chosen.size()) chosen = together;
  }
  chosen.resize(count);
  return chosen;
}

}  // namespace tu::run
