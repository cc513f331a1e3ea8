#include "supervisor/meter.h"

#include <unistd.h>

#include <array>

namespace tu::run {

// Samples are at least this many times their cost apart, once the task is old enough.
constexpr int kIntervalPerCost = 250;

static Micros duration_of(const timeval& time) { return std::chrono::seconds(time.tv_sec) + Micros(time.tv_usec); }

std::optional<IoCounter::Totals> IoCounter::totals() {
  std::array<char, 256> block;
  const ssize_t size = pread(file_.get(), block.data(), block.size(), 0);
  if (size <= 0) return std::nullopt;
  const std::string_view text(block.data(), static_cast<size_t>(size));
  const Totals now{figure_after("rchar:", text).value_or(0) - own_reads_, figure_after("wchar:", text).value_or(0)};
  own_reads_ += size;
  return now;
}

std::vector<Process> Meter::sample(bool has_children) {
  const Micros cost_before = own_cpu_time() - memory_.time_in_walks();
  cgroup_.count_kills();
  std::vector<Process> processes = has_children ? tree_.scan() : std::vector<Process>();
  cgroup_.observe(processes);
  const TreeMemory::Reading reading = memory_.read(processes, peak_memory(), micros(Clock::now() - start_));
  const int64_t unmapped_files = std::max<int64_t>(0, cgroup_.new_shared_memory() - reading.shared);
  const int64_t memory = reading.total + unmapped_files;
  has_sampled_ = true;
  current_ = memory;
  sampled_high_water_ = std::max(sampled_high_water_, reading.high_water);
  high_water_ = std::max(high_water_, reading.high_water);
  most_file_pages_ = std::max(most_file_pages_, reading.file_pages);
  sampled_peak_ = std::max(sampled_peak_, memory);
  living_user_ = living_sys_ = Micros(0);
  for (const Process& process : processes) {
    living_user_ += process.user;
    living_sys_ += process.sys;
  }
  cpu_so_far_ = std::max(cpu_so_far_, user_ + sys_ + living_user_ + living_sys_);
  const Clock::time_point now = Clock::now();
  const Micros age = micros(now - start_);
  if (memory > 0) series_.add({age, memory, cpu_so_far_});

  // Samples are frequent at first, so that a short task gets some. Later they are as rare as their cost demands.
  const Micros cost = own_cpu_time() - memory_.time_in_walks() - cost_before;
  const Micros wanted = std::clamp<Micros>(age / 8, kShortestInterval, std::chrono::milliseconds(200));
  next_ = now + std::max(wanted, std::min(cost * kIntervalPerCost, age / 2));
  return processes;
}

void Meter::add_reaped(const rusage& usage) {
  user_ += duration_of(usage.ru_utime);
  sys_ += duration_of(usage.ru_stime);
  high_water_ = std::max<int64_t>(high_water_, usage.ru_maxrss * kKiB);
}

void Meter::add_io(const IoCounter::Totals& before, const IoCounter::Totals& after) {
  IoCounter::Totals& io = io_ ? *io_ : io_.emplace();
  io.read += after.read - before.read;
  io.written += after.written - before.written;
}

// A program's own code is left in, so that a task that is too short to sample gets the same figure as a longer task.
int64_t Meter::kernel_peak() const { return high_water_ - (most_file_pages_ > kCodeAllowance ? most_file_pages_ : 0); }

void Meter::fill(Record& record, bool with_living) const {
  record.user = user_ + (with_living ? living_user_ : Micros(0));
  record.sys = sys_ + (with_living ? living_sys_ : Micros(0));
  if (io_) {
    record.read_bytes = io_->read;
    record.write_bytes = io_->written;
  }
  if (peak_memory() > 0) {
    record.mem_bytes = peak_memory();
    record.mem_method = sampled_peak_ > kernel_peak() ? "pss" : "maxrss";
  }
  if (memory_.highest_guess() > peak_memory() + peak_memory() / 50) {
    record.mem_bytes = memory_.highest_guess();
    record.mem_method = "pss-estimate";
  }
  record.samples = series_.samples();
}

}  // namespace tu::run
