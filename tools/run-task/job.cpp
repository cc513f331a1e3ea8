#include "job.h"

#include <algorithm>

#include "base/ids.h"
#include "task/kind.h"

namespace tu::run {
namespace {

template <class Amount>
void multiply(std::optional<Amount>& amount, double factor, Amount most) {
  if (!amount) return;
  const int64_t count = *amount / Amount(1);
  const double grown = static_cast<double>(count) * factor;
  amount = std::min(Amount(to_amount(grown).value_or(kLargestAmount)), most);
}

}  // namespace

Record blank_record(const Job& job, const Settings& settings) {
  const Task& task = job.task;
  Record record;
  record.id = random_id();
  record.run = settings.run;
  record.parent = settings.parent;
  record.name = task.name;
  record.kind = kind_of(task);
  record.deps = task.deps;
  record.cmd = task.cmd;
  record.attempt = job.attempt;
  if (task.retries > 0) record.retries = task.retries;
  record.categories = task.categories;
  record.numerics = task.numerics;
  record.spec = spec_of(task);
  record.worker = job.worker;
  record.requested = task.resources;
  return record;
}

// Logs keep this value, and --resume compares it across releases: what goes in must not change.
std::string spec_of(const Task& task) {
  Digest digest;
  const Strings argv = task.cmd.argv();
  digest.add_field(std::to_string(argv.size()));
  for (const std::string& word : argv) digest.add_field(word);
  digest.add_field(task.cwd).add_field(task.stdin_path).add_field(task.stdout_path).add_field(task.stderr_path);
  StringMap variables = task.env;
  std::sort(variables.begin(), variables.end());
  for (const auto& [name, value] : variables) digest.add_field(name).add_field(value);
  return digest.hex();
}

bool prepare_retry(Job& job, Status ended, double grow) {
  if (!is_failure(ended) || job.attempt > job.task.retries) return false;
  ++job.attempt;
  Resources& asked = job.task.resources;
  constexpr Micros kCentury = std::chrono::hours(24 * 366 * 100);
  if (ended == Status::oom) {
    multiply(asked.mem, grow, kLargestAmount);
    multiply(asked.mem_limit, grow, kLargestAmount);
  } else if (ended == Status::timeout) {
    multiply(asked.time, grow, kCentury);
    multiply(asked.timeout, grow, kCentury);
  }
  return true;
}

}  // namespace tu::run
