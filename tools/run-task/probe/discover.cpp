// Reads the machine's topology through hwloc.
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "probe/probe.h"
#include "sys/environment.h"

namespace tu::run {

constexpr unsigned kNvidia = 0x10DE;
constexpr unsigned kAmd = 0x1002;

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

static Hwloc load_hwloc(bool with_devices, const std::string& xml) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw os_error("cannot start hwloc");
  Hwloc topology(raw, hwloc_topology_destroy);
  // Left to itself, hwloc answers a bad file with the real machine.
  if (!xml.empty() && hwloc_topology_set_xml(raw, xml.c_str()) != 0) throw os_error("HWLOC_XMLFILE: " + xml);
  if (with_devices) hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // Later versions of hwloc open the file only here.
  if (hwloc_topology_load(raw) != 0)
    throw os_error(xml.empty() ? "hwloc cannot read the topology" : "HWLOC_XMLFILE: " + xml);
  return topology;
}

static int node_of(hwloc_obj_t object) {
  return hwloc_bitmap_weight(object->nodeset) > 0 ? hwloc_bitmap_first(object->nodeset) : 0;
}

// Returns the NUMA node of each of a vendor's display controllers and accelerators, in bus order.
static std::vector<int> device_nodes(hwloc_topology_t topology, unsigned vendor) {
  std::map<std::array<unsigned, 4>, int> by_address;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(topology, device)) != nullptr;) {
    const auto& pci = device->attr->pcidev;
    if (pci.vendor_id != vendor || (pci.class_id >> 8 != 0x03 && pci.class_id >> 8 != 0x12)) continue;
    hwloc_obj_t near = hwloc_get_non_io_ancestor_obj(topology, device);
    by_address[{pci.domain, pci.bus, pci.dev, pci.func}] = near->type == HWLOC_OBJ_MACHINE ? -1 : node_of(near);
  }
  std::vector<int> nodes;
  nodes.reserve(by_address.size());
  for (const auto& [address, node] : by_address) nodes.push_back(node);
  return nodes;
}

static std::vector<Topology::Gpu> numbered(std::span<const int> nodes) {
  std::vector<Topology::Gpu> gpus;
  for (const int node : nodes) gpus.push_back({std::to_string(gpus.size()), node});
  return gpus;
}

Topology discover(bool with_gpus) {
  const std::string xml = env_or("HWLOC_XMLFILE");
  const Hwloc hwloc = load_hwloc(with_gpus, xml);
  Topology topology;
  for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(hwloc.get(), HWLOC_OBJ_PU, cpu)) != nullptr;) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(hwloc.get(), HWLOC_OBJ_CORE, cpu);
    topology.cpus.push_back({static_cast<int>(cpu->os_index),
                             static_cast<int>((core != nullptr ? core : cpu)->logical_index), node_of(cpu)});
  }
  if (!with_gpus) return topology;
  const std::vector<int> nvidia = device_nodes(hwloc.get(), kNvidia);
  if (!xml.empty() || access("/dev/nvidiactl", R_OK) == 0) topology.gpus = numbered(nvidia);
  if (!xml.empty() && topology.gpus.empty()) {
    topology.gpus = numbered(device_nodes(hwloc.get(), kAmd));
    topology.amd = !topology.gpus.empty();
  }
  return topology;
}

}  // namespace tu::run
