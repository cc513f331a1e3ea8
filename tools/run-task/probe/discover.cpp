#include "probe/discover.h"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/environment.h"
#include "base/fd.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"
#include "process/launch.h"

namespace tu::run {
namespace {

constexpr unsigned kNvidia = 0x10DE;
constexpr unsigned kAmd = 0x1002;

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Hwloc load_hwloc(bool with_devices, const std::string& xml) {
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

int node_of(hwloc_obj_t object) {
  return hwloc_bitmap_weight(object->nodeset) > 0 ? hwloc_bitmap_first(object->nodeset) : 0;
}

// The NUMA node of each of a vendor's display controllers and accelerators, in bus order.
std::vector<int> device_nodes(hwloc_topology_t topology, unsigned vendor) {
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

std::vector<Topology::Gpu> numbered(std::span<const int> nodes) {
  std::vector<Topology::Gpu> gpus;
  for (const int node : nodes) gpus.push_back({std::to_string(gpus.size()), node});
  return gpus;
}

// The bus also shows devices that a container or a cgroup keeps from us, so the driver's own tool comes first.
std::vector<Topology::Gpu> find_nvidia_gpus(std::span<const int> nodes) {
  try {
    return parse_nvidia_list(capture({.argv = {"nvidia-smi", "-L"}}).out, nodes);
  } catch (const LaunchError&) {
    return numbered(access("/dev/nvidiactl", R_OK) == 0 ? nodes : std::span<const int>());
  }
}

std::optional<int64_t> property(std::string_view properties, std::string_view name) {
  for (const std::string_view line : split(properties, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[0] == name) return to_integer(words[1]);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Topology::Gpu> parse_nvidia_list(std::string_view listing, std::span<const int> nodes) {
  const auto lines = split(listing, '\n');
  const auto opens_gpu = [](std::string_view line) {
    return line.starts_with("GPU ") && line.size() > 4 && is_digit(line[4]);
  };
  // Where some devices are hidden, the numbers say nothing of places on the bus.
  const bool all_listed = static_cast<size_t>(std::ranges::count_if(lines, opens_gpu)) == nodes.size();
  std::vector<Topology::Gpu> gpus;
  size_t whole_gpus = 0;
  for (const std::string_view line : lines) {
    const size_t mig = line.find("MIG-");
    if (opens_gpu(line)) {
      gpus.push_back({std::string(line.substr(4, line.find(':') - 4)), all_listed ? nodes[whole_gpus] : -1});
      ++whole_gpus;
    } else if (mig != std::string_view::npos && !gpus.empty()) {
      const Topology::Gpu part{std::string(line.substr(mig, line.find(')', mig) - mig)), gpus.back().node};
      if (!gpus.back().name.starts_with("MIG-")) gpus.pop_back();
      gpus.push_back(part);
    }
  }
  return gpus;
}

std::vector<Topology::Gpu> find_amd_gpus(const std::string& root) {
  std::vector<int> nodes;
  const std::string directory = root + "/sys/class/kfd/kfd/topology/nodes";
  for (int number = 0; is_directory(sformat("{}/{}", directory, number)); ++number) {
    const std::string properties = try_read_file(sformat("{}/{}/properties", directory, number)).value_or("");
    const int64_t minor = property(properties, "drm_render_minor").value_or(0);
    if (property(properties, "simd_count").value_or(0) == 0 ||
        !try_open(sformat("{}/dev/dri/renderD{}", root, minor), O_RDWR))
      continue;
    const std::string node =
        try_read_file(sformat("{}/sys/class/drm/renderD{}/device/numa_node", root, minor)).value_or("");
    nodes.push_back(static_cast<int>(to_integer(trim(node)).value_or(-1)));
  }
  return numbered(nodes);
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
  topology.gpus = xml.empty() ? find_nvidia_gpus(nvidia) : numbered(nvidia);
  if (topology.gpus.empty()) {
    topology.gpus = xml.empty() ? find_amd_gpus("") : numbered(device_nodes(hwloc.get(), kAmd));
    topology.amd = !topology.gpus.empty();
  }
  return topology;
}

}  // namespace tu::run
