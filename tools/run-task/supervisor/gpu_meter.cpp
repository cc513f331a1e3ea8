#include "supervisor/gpu_meter.h"

#include <sys/stat.h>

#include <cmath>
#include <filesystem>

#include "resources/binding.h"
#include "resources/gpu_client.h"
#include "sys/paths.h"

namespace tu::run {

// Samples are this many times their cost apart.
constexpr int kIntervalPerCost = 300;

// In a container the driver may give the host's pids, which can equal ours by chance.
static bool pids_may_mislead() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  struct stat ours {};
  const bool in_container = stat("/proc/self/ns/pid", &ours) == 0 && ours.st_ino != kFirstPidNamespace;
  return in_container && (path_exists("/dev/nvidiactl") || path_exists("/dev/kfd"));
}

static bool has_a_gpu_open(pid_t pid) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(sformat("/proc/{}/fd", pid), ignored)) {
    const std::string target = std::filesystem::read_symlink(entry, ignored);
    if (target.starts_with("/dev/nvidia") || target == "/dev/kfd") return true;
  }
  return false;
}

void GpuAccount::add(const std::vector<CardUse>& uses, const std::set<pid_t>& own, Micros age) {
  const auto interval = static_cast<double>((age - std::exchange(last_look_, age)).count());
  ++looks_;
  int64_t total = 0;
  bool knows_total = true;
  for (const CardUse& use : uses) {
    all_unused_ = all_unused_ && use.answered && use.idle && use.processes.empty();
    bool has_own = false;
    bool knows_memory = use.answered;
    int64_t memory = 0;
    double busy = 0;
    for (const ProcessUse& process : use.processes) {
      if (!own.contains(process.pid)) continue;
      has_own = true;
      knows_memory = knows_memory && process.memory;
      memory = capped_sum(memory, process.memory.value_or(0));
      busy += process.busy;
    }
    saw_own_ = saw_own_ || has_own;
    if (has_own && knows_memory) peak_ = std::max(peak_.value_or(0), memory);
    total = capped_sum(total, memory);
    knows_total = knows_total && knows_memory;
    if (has_own && !use.knows_busy) unknown_time_ += interval;
    if (!use.answered || (has_own && !use.knows_busy)) continue;
    knows_busy_ = knows_busy_ || has_own;
    busy_time_ += std::min(busy, 1.0) * interval;
    known_time_ += interval;
    if (busy > 0) active_time_ += interval;
  }
  if (knows_total) series_.add({age, total, Micros(std::llround(busy_time_))});
}

void GpuAccount::fill(Record& record) const {
  constexpr int kLooksThatShowDisuse = 3;
  if (all_unused_ && looks_ >= kLooksThatShowDisuse) {
    record.gpu_mem_bytes = 0;
    record.gpu_busy = 0;
  }
  if (!saw_own_) return;
  record.gpu_mem_bytes = peak_;
  // A task's use is always known while the card is idle, so idle times alone say nothing of the busy times.
  const bool knows_enough = unknown_time_ <= std::max(active_time_, known_time_ / 100);
  if (knows_busy_ && knows_enough && known_time_ > 0)
    record.gpu_busy = std::round(1000 * busy_time_ / known_time_) / 1000;
  if (peak_) record.gpu_samples = series_.samples();
  if (const auto share = record.requested.gpu_mem; share && peak_ > share) {
    record.warnings.push_back(sformat("it held {} of a GPU, more than its share of {}; raise --gpu-mem",
                                      human_size(peak_.value_or(0)), human_size(*share)));
  }
}

GpuMeter::GpuMeter(Strings gpus) : gpus_(std::move(gpus)) {
  // Intel's indexes would be taken for those of another vendor's cards.
  const auto inherited = gpus_.empty() ? std::nullopt : inherited_gpus();
  if (inherited && inherited->filter == GpuFilter::level_zero) gpus_.clear();
  if (!gpus_.empty()) GpuClient::instance().start();
}

void GpuMeter::sample(const std::vector<Process>& processes, Micros age) {
  if (gpus_.empty() || age < next_ || !GpuClient::instance().ask(gpus_)) return;
  asked_at_ = age;
  own_.clear();
  for (const Process& process : processes) own_.insert(process.pid);
}

int GpuMeter::fd() const { return gpus_.empty() ? -1 : GpuClient::instance().fd(); }

void GpuMeter::take_answer() {
  const auto answer = GpuClient::instance().take_answer();
  // The answer may be to a question from before this task.
  const auto age = std::exchange(asked_at_, std::nullopt);
  if (!answer || !age) return;
  static const bool must_check = pids_may_mislead();
  users_.clear();
  for (const CardUse& use : answer->uses) {
    for (const ProcessUse& process : use.processes) {
      if (must_check && own_.contains(process.pid) && !has_a_gpu_open(process.pid)) own_.erase(process.pid);
      if (own_.contains(process.pid)) users_.insert(process.pid);
    }
  }
  account_.add(answer->uses, own_, *age);
  next_ = *age + std::min(answer->cost * kIntervalPerCost, *age / 2);
}

bool GpuMeter::is_used_by(pid_t pid) const { return !gpus_.empty() && (users_.contains(pid) || has_a_gpu_open(pid)); }

void GpuMeter::fill(Record& record) const { account_.fill(record); }

}  // namespace tu::run
