// A stand-in for libnvidia-ml.so.1, built against NVIDIA's header. It reads the directory $FAKE_GPUS at each call:
//   cards   lines of UUID MIB MODEL; a MIG-... line is an instance of the GPU above it
//   use*    lines of UUID PID MIB PERCENT, where -1 is "not available"; a pid under 4,000,000 counts while it lives
//   faults  lines of WORD ACTION: a call whose name and UUID hold WORD returns that code, or does "hang" or "crash"
//   mps     the pid of an MPS server, which is given all the use; every other process is its client
//   long    if it exists, the items of a list of processes are 8 bytes longer, as in early releases of driver 535
//   looks   gets a line at each look at a process's use
#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "gpu/nvml_api.h"

namespace {

namespace ours = tu::run::nvml;
static_assert(ours::kNoPermission == NVML_ERROR_NO_PERMISSION && ours::kNotFound == NVML_ERROR_NOT_FOUND);
static_assert(ours::kInsufficientSize == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(ours::kFunctionNotFound == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(ours::kBlockedByCgroup == NVML_ERROR_OPERATING_SYSTEM);
static_assert(ours::kTextSize >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(ours::kTextSize >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(sizeof(ours::Memory) == sizeof(nvmlMemory_t) && sizeof(ours::Utilization) == sizeof(nvmlUtilization_t));
static_assert(sizeof(ours::PciInfo) == sizeof(nvmlPciInfo_t));
static_assert(offsetof(ours::PciInfo, address) == offsetof(nvmlPciInfo_t, busId));
static_assert(sizeof(ours::ProcessV1) == sizeof(nvmlProcessInfo_v1_t));
static_assert(sizeof(ours::ProcessV2) == sizeof(nvmlProcessInfo_t));
static_assert(sizeof(ours::ProcessSample) == sizeof(nvmlProcessUtilizationSample_t));
static_assert(offsetof(ours::ProcessSample, percent) == offsetof(nvmlProcessUtilizationSample_t, smUtil));

struct Use {
  std::string uuid;
  unsigned pid = 0;
  long long mebibytes = 0;
  int percent = 0;
};

std::filesystem::path directory() {
  const char* path = getenv("FAKE_GPUS");
  return path != nullptr ? path : "/nonexistent";
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names
struct nvmlDevice_st {
  std::string uuid;
  unsigned long long mebibytes = 0;
  std::string model;
  unsigned place = 0;
  std::vector<nvmlDevice_st> instances;
};

namespace {

std::vector<nvmlDevice_st> cards;

nvmlReturn_t fault(const std::string& function, const nvmlDevice_st* device = nullptr) {
  const std::string call = function + ":" + (device != nullptr ? device->uuid : "");
  std::ifstream faults(directory() / "faults");
  for (std::string word, action; faults >> word >> action;) {
    if (call.find(word) == std::string::npos) continue;
    while (action == "hang") pause();
    if (action == "crash") raise(SIGKILL);
    return static_cast<nvmlReturn_t>(std::stoi(action));
  }
  return NVML_SUCCESS;
}

std::vector<Use> uses_of(const nvmlDevice_st* device) {
  std::vector<Use> uses;
  for (const auto& entry : std::filesystem::directory_iterator(directory())) {
    if (!entry.path().filename().string().starts_with("use")) continue;
    std::ifstream lines(entry.path());
    for (Use use; lines >> use.uuid >> use.pid >> use.mebibytes >> use.percent;) {
      const bool lives = use.pid >= 4'000'000 || kill(static_cast<pid_t>(use.pid), 0) == 0;
      if (use.uuid == device->uuid && lives) uses.push_back(use);
    }
  }
  return uses;
}

unsigned mps_server() {
  unsigned pid = 0;
  std::ifstream(directory() / "mps") >> pid;
  return pid;
}

template <class Info>
nvmlReturn_t list_processes(nvmlDevice_t device, unsigned* count, Info* infos) {
  const std::vector<Use> uses = uses_of(device);
  const bool fits = uses.size() <= *count;
  *count = uses.size();
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  const size_t stride = sizeof(Info) + (std::filesystem::exists(directory() / "long") ? 8 : 0);
  auto* next = reinterpret_cast<char*>(infos);
  for (const Use& use : uses) {
    Info info{};
    info.pid = use.pid;
    info.usedGpuMemory = use.mebibytes < 0 ? NVML_VALUE_NOT_AVAILABLE : use.mebibytes << 20;
    std::memset(next, 0, stride);
    std::memcpy(next, &info, sizeof info);
    next += stride;
  }
  return fault("RunningProcesses", device);
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  std::ifstream lines(directory() / "cards");
  for (nvmlDevice_st card; lines >> card.uuid >> card.mebibytes >> card.model;) {
    std::vector<nvmlDevice_st>& list = card.uuid.starts_with("MIG-") ? cards.back().instances : cards;
    card.place = list.size();
    list.push_back(card);
  }
  return cards.empty() ? NVML_ERROR_DRIVER_NOT_LOADED : fault("Init");
}

const char* nvmlErrorString(nvmlReturn_t result) { return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Error"; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = cards.size();
  return fault("GetCount");
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = &cards.at(index);
  return fault("GetHandle", *device);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  snprintf(uuid, length, "%s", device->uuid.c_str());
  return fault("GetUUID", device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  snprintf(name, length, "%s", device->model.c_str());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  *pci = {};
  snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, 0xA0 + device->place, 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = {.total = device->mebibytes << 20, .free = 1, .used = (device->mebibytes << 20) - 1};
  return fault("GetMemoryInfo", device);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  *rates = {};
  for (const Use& use : uses_of(device)) rates->gpu = std::min(100U, rates->gpu + use.percent);
  return device->uuid.starts_with("MIG-") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

// As the driver does, it makes samples less often than it is asked, and none for a process that is idle.
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long last_seen) {
  std::ofstream(directory() / "looks", std::ios::app) << device->uuid << '\n';
  if (device->uuid.starts_with("MIG-")) return NVML_ERROR_NOT_SUPPORTED;
  if (const nvmlReturn_t result = fault("ProcessUtilization", device)) return result;
  std::vector<Use> uses = uses_of(device);
  std::erase_if(uses, [](const Use& use) { return use.percent == 0; });
  const unsigned long long now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(50);
  if (uses.empty() || now * 50'000 <= last_seen) return NVML_ERROR_NOT_FOUND;
  const bool fits = samples != nullptr && uses.size() <= *count;
  *count = uses.size();
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  const unsigned server = mps_server();
  for (const Use& use : uses)
    *samples++ = {server != 0 ? server : use.pid, now * 50'000, static_cast<unsigned>(use.percent), 7, 7, 7};
  return NVML_SUCCESS;
}

#ifdef OLD_DRIVER
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t* infos) {
  return list_processes(device, count, infos);
}
#else
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* infos) {
  return list_processes(device, count, infos);
}

// Every process also draws.
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* infos) {
  return list_processes(device, count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_t* infos) {
  if (mps_server() != 0) return list_processes(device, count, infos);
  *count = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* now, unsigned* after_reset) {
  *now = *after_reset = device->instances.empty() ? NVML_DEVICE_MIG_DISABLE : NVML_DEVICE_MIG_ENABLE;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t /*device*/, unsigned* count) {
  *count = 7;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* instance) {
  if (index >= device->instances.size()) return NVML_ERROR_NOT_FOUND;
  *instance = &device->instances[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  *id = device->place + 1;
  return NVML_SUCCESS;
}
#endif
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#endif
