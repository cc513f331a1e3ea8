// Lists and measures NVIDIA's GPUs through NVML, which is loaded at run time.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "gpu/driver.h"
#include "gpu/nvml_api.h"

namespace tu::run {
namespace {

using namespace nvml;
using Processes = std::map<unsigned, ProcessUse>;

// Holds the share of the time for which each process ran, as the driver last reported it.
struct Activity {
  uint64_t timestamp = 0;
  Clock::time_point heard;
  std::map<unsigned, double> shares;
};

struct FoundDevice {
  Device device = nullptr;
  std::string id;
  int lost_before = 0;
};

// Returns whether a process that has no share of a busy card really did nothing. MPS credits its clients' work to its
// server.
bool accounts_for_all(const Activity& activity, const Processes& processes, const Processes& mps_clients) {
  const auto has_share = [&](const auto& process) { return activity.shares.contains(process.first); };
  const auto is_listed = [&](const auto& share) { return processes.contains(share.first); };
  if (activity.shares.empty()) return false;
  if (!std::ranges::all_of(mps_clients, has_share)) return false;
  return std::ranges::all_of(activity.shares, is_listed) || std::ranges::all_of(processes, has_share);
}

class NvmlDriver : public GpuDriver {
 public:
  explicit NvmlDriver(void* library) : library_(library) {}

  bool start() const { return call("nvmlInit_v2") == kSuccess; }

  CardList list() override {
    CardList found;
    int index = 0;
    for (const auto& [address, entry] : devices_in_bus_order(found.failure)) {
      const Device device = entry.device;
      const Card whole{.id = entry.id,
                       .index = index++,
                       .model = text("nvmlDeviceGetName", device),
                       .node = numa_node_of(address),
                       .lost_before = entry.lost_before};
      if (is_split(device)) {
        add_instances(whole, device, found.cards);
      } else {
        found.cards.push_back(described(whole, device));
      }
    }
    return found;
  }

  CardUse use_of(const Card& card) override {
    const Device device = handles_.at(card.id);
    Processes processes;
    CardUse use{.answered = add_processes("Compute", device, processes)};
    if (!use.answered) return use;
    add_processes("Graphics", device, processes);
    Processes mps_clients;
    add_processes("MPSCompute", device, mps_clients);
    for (const auto& [pid, client] : mps_clients)
      processes[pid] = {client.pid, std::max(processes[pid].memory, client.memory)};
    Utilization whole{};
    use.idle = call("nvmlDeviceGetUtilizationRates", device, &whole) == kSuccess && whole.gpu == 0;
    Activity& activity = activities_[card.id];
    use.knows_busy =
        update(activity, device, use.idle) && (use.idle || accounts_for_all(activity, processes, mps_clients));
    for (auto& [pid, process] : processes) {
      if (activity.shares.contains(pid)) process.busy = activity.shares[pid];
      use.processes.push_back(process);
    }
    return use;
  }

 private:
  template <class... Arguments>
  Result call(const std::string& name, Arguments... arguments) const {
    const auto function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name.c_str()));
    return function != nullptr ? function(arguments...) : kFunctionNotFound;
  }

  // The list may grow between the call that gives its length and the next.
  template <class Item>
  Result fetch(std::vector<Item>& items, const auto& call_with) const {
    constexpr unsigned kMostItems = 1 << 20;
    unsigned count = 0;
    Result result = call_with(static_cast<Item*>(nullptr), &count);
    if (result == kSuccess && count > 0) result = kInsufficientSize;
    for (int tries = 0; result == kInsufficientSize && tries < 8 && count < kMostItems; ++tries) {
      count = 2 * count + 8;
      items.assign(count, {});
      result = call_with(items.data(), &count);
    }
    items.resize(result == kSuccess ? std::min<size_t>(count, items.size()) : 0);
    return result;
  }

  std::string text(const char* function, Device device) const {
    std::array<char, kTextSize + 1> buffer{};
    return call(function, device, buffer.data(), kTextSize) == kSuccess ? buffer.data() : "";
  }

  std::string reason(Result result) const {
    const auto describe = reinterpret_cast<const char* (*)(Result)>(dlsym(library_, "nvmlErrorString"));
    return describe != nullptr ? describe(result) : sformat("error {}", result);
  }

  // Leaves out the GPUs that a cgroup keeps from this process, which CUDA does not count either.
  std::multimap<std::string, FoundDevice> devices_in_bus_order(std::string& failure) const {
    std::multimap<std::string, FoundDevice> devices;
    unsigned count = 0;
    if (const Result result = call("nvmlDeviceGetCount_v2", &count); result != kSuccess) {
      failure = "NVML cannot count the GPUs: " + reason(result);
      return devices;
    }
    int lost = 0;
    for (unsigned number = 0; number < count; ++number) {
      Device device = nullptr;
      const Result result = call("nvmlDeviceGetHandleByIndex_v2", number, &device);
      if (result == kNoPermission || result == kBlockedByCgroup) continue;
      const std::string id = result == kSuccess ? text("nvmlDeviceGetUUID", device) : "";
      if (id.empty()) {
        failure = result == kSuccess ? sformat("NVML cannot identify GPU {}", number)
                                     : sformat("NVML cannot reach GPU {}: {}", number, reason(result));
        ++lost;
        continue;
      }
      PciInfo pci{};
      call("nvmlDeviceGetPciInfo_v3", device, &pci);
      devices.emplace(pci.address.data(), FoundDevice{device, id, lost});
    }
    return devices;
  }

  bool is_split(Device device) const {
    unsigned now = 0;
    unsigned after_reset = 0;
    return call("nvmlDeviceGetMigMode", device, &now, &after_reset) == kSuccess && now == 1;
  }

  void add_instances(const Card& whole, Device device, std::vector<Card>& cards) {
    unsigned places = 0;
    call("nvmlDeviceGetMaxMigDeviceCount", device, &places);
    std::map<unsigned, std::vector<size_t>> by_gpu_instance;
    for (unsigned place = 0; place < places; ++place) {
      Device part = nullptr;
      if (call("nvmlDeviceGetMigDeviceHandleByIndex", device, place, &part) != kSuccess) continue;
      unsigned gpu_instance = place;
      unsigned compute_instance = 0;
      call("nvmlDeviceGetGpuInstanceId", part, &gpu_instance);
      call("nvmlDeviceGetComputeInstanceId", part, &compute_instance);
      Card card = whole;
      card.parent = whole.id;
      card.mig_path = sformat("MIG-{}/{}/{}", whole.id, gpu_instance, compute_instance);
      card.id = text("nvmlDeviceGetUUID", part);
      if (!card.id.starts_with("MIG-")) card.id = card.mig_path;
      by_gpu_instance[gpu_instance].push_back(cards.size());
      cards.push_back(described(card, part));
    }
    // The compute instances of one GPU instance have its memory between them.
    for (const auto& [gpu_instance, sharers] : by_gpu_instance) {
      for (const size_t sharer : sharers) cards[sharer].memory /= std::ssize(sharers);
    }
  }

  Card described(Card card, Device device) {
    handles_[card.id] = device;
    Memory memory{};
    if (call("nvmlDeviceGetMemoryInfo", device, &memory) == kSuccess) card.memory = bytes(memory.total).value_or(0);
    // A desktop's display is no reason to avoid a card, so graphics processes are left out.
    Processes processes;
    add_processes("Compute", device, processes);
    card.processes = static_cast<int>(processes.size());
    for (const auto& [pid, process] : processes) card.used = capped_sum(card.used, process.memory.value_or(0));
    return card;
  }

  static std::optional<int64_t> bytes(uint64_t value) {
    return value != kNotAvailable ? to_amount(static_cast<double>(value)) : std::nullopt;
  }

  // Early releases of driver 535 add a field to each item, under the same function name. The number of bytes that the
  // call wrote shows which layout it used.
  template <class Process>
  Result list_processes(const std::string& function, Device device, Process* into, unsigned* count) const {
    if (into == nullptr) return call(function, device, count, into);
    constexpr char kUnwritten = '\xA5';
    constexpr size_t kLongSize = sizeof(Process) + sizeof(uint64_t);
    const size_t room = *count;
    std::string buffer(room * kLongSize, kUnwritten);
    const Result result = call(function, device, count, buffer.data());
    const size_t items = result == kSuccess ? std::min<size_t>(*count, room) : 0;
    const size_t written = buffer.find_last_not_of(kUnwritten) + 1;
    const bool are_long = written > items * sizeof(Process) && written <= items * kLongSize;
    const size_t stride = are_long ? kLongSize : sizeof(Process);
    for (size_t i = 0; i < items; ++i) std::memcpy(into + i, &buffer[i * stride], sizeof(Process));
    return result;
  }

  template <class Process>
  Result add_processes_with(const std::string& function, Device device, Processes& processes) const {
    std::vector<Process> items;
    const Result result =
        fetch(items, [&](Process* into, unsigned* count) { return list_processes(function, device, into, count); });
    // A process that both computes and draws is in two lists, with the same memory.
    for (const Process& item : items) {
      ProcessUse& process = processes[item.pid];
      process.pid = static_cast<int>(item.pid);
      process.memory = std::max(process.memory, bytes(item.memory));
    }
    return result;
  }

  bool add_processes(std::string_view kind, Device device, Processes& processes) const {
    const std::string function = sformat("nvmlDeviceGet{}RunningProcesses", kind);
    Result result = add_processes_with<ProcessV2>(function + "_v3", device, processes);
    if (result == kFunctionNotFound) result = add_processes_with<ProcessV2>(function + "_v2", device, processes);
    if (result == kFunctionNotFound) result = add_processes_with<ProcessV1>(function, device, processes);
    return result == kSuccess;
  }

  // The driver samples up to a second apart, and gives no sample for a process that did nothing. So the last samples
  // hold for a second, unless the whole card is idle.
  bool update(Activity& activity, Device device, bool idle) const {
    std::vector<ProcessSample> samples;
    const Result result = fetch(samples, [&](ProcessSample* into, unsigned* count) {
      return call("nvmlDeviceGetProcessUtilization", device, into, count, activity.timestamp);
    });
    std::map<unsigned, std::pair<double, int>> sums;
    for (const ProcessSample& sample : samples) {
      if (sample.pid == 0 || sample.percent > 100) continue;
      activity.timestamp = std::max(activity.timestamp, sample.timestamp);
      sums[sample.pid].first += sample.percent / 100.0;
      ++sums[sample.pid].second;
    }
    if (!sums.empty() || idle || Clock::now() - activity.heard > std::chrono::seconds(1)) activity.shares.clear();
    if (!sums.empty()) activity.heard = Clock::now();
    for (const auto& [pid, sum] : sums) activity.shares[pid] = sum.first / sum.second;
    const bool none_is_available = sums.empty() && std::ranges::any_of(samples, &ProcessSample::pid);
    return (result == kSuccess || result == kNotFound) && !none_is_available;
  }

  void* library_;
  std::map<std::string, Device> handles_;
  std::map<std::string, Activity> activities_;
};

}  // namespace

std::unique_ptr<GpuDriver> nvml_driver() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (library == nullptr) return nullptr;
  auto driver = std::make_unique<NvmlDriver>(library);
  return driver->start() ? std::move(driver) : nullptr;
}

}  // namespace tu::run
