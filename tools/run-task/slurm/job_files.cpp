#include "slurm/job_files.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "resume/facts.h"
#include "resume/outputs.h"
#include "slurm/results.h"
#include "sys/ids.h"
#include "task/task_paths.h"

namespace tu::run {

constexpr std::string_view kLedgerSuffix = ".temps";

static std::string ledger_of(const std::string& stop_file) { return stop_file + std::string(kLedgerSuffix); }

bool is_up_to_date(const Order& order, const Settings& settings) {
  const std::optional<Basis>& baseline = order.files.unless_unchanged;
  if (!baseline || order.number > 1) return false;
  std::set<std::string> have_run;
  for (const Prerequisite& before : order.prerequisites) {
    if (!read_result(before.stem).value_or(Outcome()).up_to_date) have_run.insert(before.name);
  }
  // Every temp file that the task could need has been made again, so none counts as deleted. The plan has found all the
  // raw inputs, so an input that is absent here is a prerequisite's output.
  Surroundings around{.promised = order.files.promised, .allows_archives = false};
  for (const Supplier& supplier : order.files.suppliers) {
    if (have_run.contains(supplier.name)) around.suppliers.push_back(supplier);
  }
  FileHistory files(settings);
  return judge(FactFinder(settings, files).gather(order.task, *baseline, around)).is_fresh();
}

void store_output_map(const std::string& stop_file, const OutputMap& graph) {
  store(stop_file + ".graph", graph.content());
}

bool check_edges(const std::string& stop_file, const Attempt& attempt, std::vector<Record>& records) {
  const auto is_of_this_attempt = [&attempt](const Record& record) {
    return record.observed && record.attempt == attempt.number;
  };
  if (std::ranges::none_of(records, is_of_this_attempt)) return false;
  const std::string path = stop_file + ".graph";
  const OutputMap graph(parse_stored<OutputMap::Content>(read_rest(open_file(path, O_RDONLY).get(), path)));
  bool has_changed_any = false;
  for (Record& record : records) {
    if (is_of_this_attempt(record) && graph.fail_for_missing_edge(attempt.task, record)) has_changed_any = true;
  }
  return has_changed_any;
}

void open_temp_ledger(const std::string& log_path, const std::string& stop_file) {
  for (const std::string& path : paths_in(journal_directories(log_path))) {
    if (path.ends_with(kLedgerSuffix)) unlink(path.c_str());
  }
  replace_file(ledger_of(stop_file), "");
}

// A temp file must stay while an output of the job is a link to it. The next --resume decides when it can go.
static Map<int64_t> temps_to_release(const Order& order) {
  Map<int64_t> temps = order.files.temps;
  LinkFollower links;
  for (const File& output : temps.empty() ? Files() : outputs_of(order.task)) {
    const Strings chain = links.chain(output.key);
    std::erase_if(temps, [&](const auto& temp) {
      const std::string key = links.real_key(file_key("", temp.first));
      return std::any_of(chain.begin() + 1, chain.end(),
                         [&](const std::string& target) { return is_inside(target + '/', key); });
    });
  }
  return temps;
}

// Returns the temp files' fingerprints by base name. Their maker is this job, a prerequisite, or a task of an earlier
// run.
static std::map<std::string, Fingerprints> as_made_by_name(const Order& order, const Outcome& outcome) {
  std::map<std::string, Fingerprints> made;
  const auto add = [&made](const Fingerprints& prints) {
    for (const Fingerprint& print : prints) made[std::string(base_name(normal_path(print.path)))].push_back(print);
  };
  add(outcome.basis.outputs);
  for (const Prerequisite& before : order.prerequisites)
    add(read_result(before.stem).value_or(Outcome()).basis.outputs);
  add(order.files.temps_made);
  return made;
}

// An entry that is lost, where the file system has no locks, only leaves the file for the next --resume.
void release_temps(const Order& order, const Orders& orders, const Outcome& outcome) {
  const std::string& stop_file = orders.stop_file;
  const Map<int64_t> temps = temps_to_release(order);
  const Fd ledger = temps.empty() ? Fd() : try_open(ledger_of(stop_file), O_RDWR | O_APPEND);
  if (!ledger) return;
  std::string entries;
  for (const auto& [key, users] : temps) entries += stable_id({key}) + '\n';
  const WriteTurn turn(ledger.get());
  write_all(ledger.get(), entries, ledger_of(stop_file));
  lseek(ledger.get(), 0, SEEK_SET);
  entries = read_rest(ledger.get(), ledger_of(stop_file));
  std::vector<std::string_view> uses = split(entries, '\n');
  std::ranges::sort(uses);
  std::map<std::string, Fingerprints> made = as_made_by_name(order, outcome);
  Fingerprinter fingerprinter(orders.settings);
  for (const auto& [key, users] : temps) {
    const std::string id = stable_id({key});
    const auto [first, last] = std::equal_range(uses.begin(), uses.end(), id);
    if (last - first == users) delete_temp(key, made[std::string(base_name(key))], fingerprinter);
  }
}

}  // namespace tu::run
