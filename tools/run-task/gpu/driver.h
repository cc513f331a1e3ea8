// The interface to the vendors' drivers. Any call may hang or crash, so only run-task-gpu makes them.
#pragma once

#include <memory>

#include "gpu/card.h"

namespace tu::run {

class GpuDriver {
 public:
  virtual ~GpuDriver() = default;
  virtual CardList list() = 0;
  // Returns how a card from list() is being used.
  virtual CardUse use_of(const Card& /*card*/) { return {}; }
};

// Returns null if the library is absent or will not start.
std::unique_ptr<GpuDriver> nvml_driver();
// This driver serves where NVML cannot be loaded. It measures nothing.
std::unique_ptr<GpuDriver> nvidia_smi_driver();
// This driver reads amdkfd's files under `root`.
std::unique_ptr<GpuDriver> amd_driver(const std::string& root);

// Reads the output of `nvidia-smi -L`.
std::vector<Card> parse_nvidia_list(std::string_view listing);
// Returns the NUMA node of the device at an address such as 00000000:3B:00.0, or a negative number if it is unknown.
int numa_node_of(std::string_view bus_address);

}  // namespace tu::run
