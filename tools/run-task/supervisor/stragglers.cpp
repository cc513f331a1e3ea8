#include "supervisor/stragglers.h"

#include <algorithm>

#include "supervisor/tree_memory.h"
#include "sys/fd.h"

namespace tu::run {

using namespace std::chrono_literals;

uint64_t Stragglers::stamp_of_outputs() const {
  Fingerprinter fingerprinter({});
  uint64_t sum = 0;
  for (const File& output : outputs_) sum += fingerprinter.look_at(output).print.stamp.value_or(0);
  return sum;
}

Micros Stragglers::idle_for(const std::vector<Process>& processes) {
  bool waits_for_a_disk = false;
  const std::unordered_map<pid_t, Work> before = std::exchange(so_far_, {});
  for (const Process& process : processes) {
    const std::string io = try_read_file(sformat("/proc/{}/io", process.pid)).value_or("");
    const Work& now = so_far_[process.pid] = {process.user + process.sys, figure_after("wchar:", io).value_or(0)};
    const auto earlier = before.find(process.pid);
    if (earlier == before.end()) continue;
    since_busy_.cpu += now.cpu - earlier->second.cpu;
    since_busy_.bytes += now.bytes - earlier->second.bytes;
    waits_for_a_disk = waits_for_a_disk || (process.state == 'D' && now.cpu == earlier->second.cpu);
  }
  const Clock::time_point now = Clock::now();
  const Micros idle = micros(now - last_busy_);
  bool is_busy =
      waits_for_a_disk || since_busy_.bytes >= 64 * kKiB || since_busy_.cpu > std::max<Micros>(idle / 10, 10ms);
  // An output may be a large directory, so checking the outputs is limited to a tenth of the time.
  if (now >= outputs_seen_) {
    const uint64_t stamp = stamp_of_outputs();
    is_busy = is_busy || std::exchange(outputs_stamp_, stamp) != stamp;
    outputs_stamp_ = stamp;
    outputs_seen_ = now + (Clock::now() - now) * 10;
  }
  if (!is_busy) return idle;
  note_work();
  return 0us;
}

}  // namespace tu::run
