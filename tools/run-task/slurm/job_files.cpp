#include "slurm/job_files.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "files/changes.h"
#include "slurm/results.h"
#include "sys/ids.h"

namespace tu::run {

constexpr std::string_view kLedgerSuffix = ".temps";

static std::string ledger_of(const std::string& stop_file) { return stop_file + std::string(kLedgerSuffix); }

bool is_up_to_date(const Order& order, const Settings& settings) {
  const std::optional<Baseline>& baseline = order.files.unless_unchanged;
  if (!baseline || order.number > 1) return false;
  const std::set<std::string> follows(baseline->follows.begin(), baseline->follows.end());
  for (const Prerequisite& before : order.prerequisites) {
    if (follows.contains(before.name) && !read_result(before.stem).value_or(Outcome()).up_to_date) return false;
  }
  Fingerprinter fingerprinter(settings.hash_limit);
  return !has_changed(order.task, order.files.promised, *baseline, fingerprinter, [](const Change&) { return true; });
}

void open_temp_ledger(const std::string& stop_file) {
  const std::string directory = stop_file.substr(0, stop_file.rfind('/'));
  for (const std::string& name : list_directory(directory)) {
    if (name.ends_with(kLedgerSuffix)) unlink(sformat("{}/{}", directory, name).c_str());
  }
  replace_file(ledger_of(stop_file), "");
}

// An entry that is lost, where the file system has no locks, only leaves the file for the next --resume.
void release_temps(const Order& order, const std::string& stop_file) {
  const Fd ledger = order.files.temps.empty() ? Fd() : try_open(ledger_of(stop_file), O_RDWR | O_APPEND);
  if (!ledger) return;
  std::string entries;
  for (const auto& [key, users] : order.files.temps) entries += stable_id({key}) + '\n';
  const WriteTurn turn(ledger.get());
  write_all(ledger.get(), entries, ledger_of(stop_file));
  lseek(ledger.get(), 0, SEEK_SET);
  entries = read_rest(ledger.get(), ledger_of(stop_file));
  std::vector<std::string_view> uses = split(entries, '\n');
  std::ranges::sort(uses);
  for (const auto& [key, users] : order.files.temps) {
    const std::string id = stable_id({key});
    const auto [first, last] = std::equal_range(uses.begin(), uses.end(), id);
    if (last - first == users) delete_temp(key);
  }
}

}  // namespace tu::run
