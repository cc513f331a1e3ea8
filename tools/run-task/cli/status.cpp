#include "cli/status.h"

#include <algorithm>

#include "graph/names.h"
#include "io/output.h"
#include "live/live_runs.h"
#include "record/last_attempt.h"
#include "record/slurm_state.h"
#include "resources/lease.h"
#include "resume/log_reader.h"
#include "schedule/shortage.h"
#include "slurm/job_state.h"

namespace tu::run {
namespace {

struct TaskStatus {
  std::string name;
  std::string state;
  std::string host;
  std::optional<Micros> elapsed;
  std::optional<int64_t> mem_bytes;
  Strings gpus;
  std::string slurm_id;
  std::string waiting_for;
  Strings deps;  // that have not ended
  std::string reason;
  Map<Finding> results;
  Micros recorded{-1};  // the end of its last record

  bool is_live() const { return is_one_of(state, {"running", "waiting", "queued"}); }
  static void each_field(auto& self, auto&& field) {
    field("name", self.name, Always{});
    field("state", self.state);
    field("host", self.host);
    field("elapsed_us", self.elapsed);
    field("mem_bytes", self.mem_bytes);
    field("gpus", self.gpus);
    field("slurm_id", self.slurm_id);
    field("waiting_for", self.waiting_for);
    field("deps", self.deps);
    field("reason", self.reason);
    field("results", self.results);
  }
};

// A line for each name, except that commands of one name which run at once have one each.
class StatusTable {
 public:
  TaskStatus& operator[](std::string_view name) {
    const Node number = names_.intern(name);
    if (number == first_of_name_.size()) {
      first_of_name_.push_back(tasks_.size());
      tasks_.push_back({std::string(name)});
    }
    return tasks_[first_of_name_[number]];
  }

  void add(TaskStatus task) {
    TaskStatus& known = (*this)[task.name];
    (known.is_live() ? tasks_.emplace_back() : known) = std::move(task);
  }

  const std::vector<TaskStatus>& tasks() const { return tasks_; }

 private:
  Names names_;
  std::vector<size_t> first_of_name_;
  std::vector<TaskStatus> tasks_;
};

void describe(const Activity& activity, TaskStatus& task) {
  task.state = activity.waiting_for.empty() ? "running" : activity.waiting_for == "slurm" ? "queued" : "waiting";
  task.waiting_for = activity.waiting_for;
  task.host = activity.host;
  if (activity.start) task.elapsed = std::max(since_epoch() - *activity.start, Micros(0));
  task.mem_bytes = activity.mem_bytes;
  task.gpus = activity.gpus;
  task.slurm_id = activity.slurm_id;
  task.results = activity.results;
}

std::string_view shortage_of(char state, int shortages) {
  const int lacking = (state - kReady) & shortages;
  for (size_t i = kShortageNames.size(); i-- > 0;) {
    if ((lacking >> i & 1) != 0) return kShortageNames[i];
  }
  return kShortageNames[0];
}

// Returns the run's tasks by number. A task that is over, or is a Slurm job, has no state here.
std::vector<TaskStatus> tasks_of(const LiveRun& run) {
  const Snapshot& now = run.snapshot;
  std::vector<TaskStatus> tasks;
  tasks.reserve(run.roster.size());
  for (const RosterEntry& entry : run.roster) tasks.push_back({entry.name});
  for (size_t number = 0; number < tasks.size(); ++number) {
    const char state = now.states[number];
    if (state == kOver) continue;
    if (state != kStarted) tasks[number].state = "waiting";
    if (state != kStarted) tasks[number].waiting_for = is_ready(state) ? shortage_of(state, now.shortages) : "deps";
    for (const size_t next : run.roster[number].dependants) {
      if (next < tasks.size() && now.states[next] == kBlocked) tasks[next].deps.push_back(tasks[number].name);
    }
  }
  for (size_t i = 0; i < std::min(now.started.size(), now.activities.size()); ++i) {
    if (static_cast<size_t>(now.started[i]) < tasks.size()) describe(now.activities[i], tasks[now.started[i]]);
  }
  return tasks;
}

TaskStatus status_of(const JobStatus& job) {
  TaskStatus task{.name = job.name, .state = "queued", .slurm_id = job.slurm_id};
  if (job.has_ended) {
    Record ending;
    apply_slurm_state(job.state, 0, 0, ending);
    const bool is_explained = !job.state.empty() && !counts_as_success(ending.status);
    task.state = status_name(is_explained ? ending.status : Status::failed);
    task.reason = is_explained ? ending.error.message : "its job has ended, and left no record";
  } else if (is_one_of(job.state, {"RUNNING", "COMPLETING"})) {
    task.state = "running";
  } else {
    task.waiting_for = !job.reason.empty() ? job.reason : job.state == "PENDING" ? "slurm" : lower_case(job.state);
    task.reason = job.reason;
  }
  return task;
}

void add_records(const std::string& log_path, StatusTable& table) {
  Names names;
  std::vector<LastAttempt> lasts;
  each_record(log_path, [&](const Record& record) {
    const Node number = names.intern(record.name);
    if (number == lasts.size()) lasts.emplace_back();
    LastAttempt& last = lasts[number];
    last.note(record);
    if (last.status != record.status) return;
    // Nothing ran for a --touch, so the results of the task's last success still stand.
    Map<Finding> results = record.touched ? table[record.name].results : record.results;
    table[record.name] = {
        .name = record.name,
        .state = std::string(record.status == Status::unknown ? "unknown" : status_name(record.status)),
        .slurm_id = record.slurm_id,
        .reason = std::string(split(record.error.message, '\n').front()),
        .results = std::move(results),
        .recorded = last.end};
  });
}

// Adds the tasks that a killed run left with no record. An earlier run's record says nothing of those.
void add_abandoned(const LiveRun& run, StatusTable& table) {
  for (size_t number = 0; number < run.roster.size(); ++number) {
    const char state = run.snapshot.states[number];
    if (state == kOver) continue;
    TaskStatus& task = table[run.roster[number].name];
    if (task.recorded >= run.identity.start) continue;
    task = {.name = task.name,
            .state = state == kStarted ? "unknown" : "skipped",
            .reason = "its run died, and left no record of it"};
  }
}

// The log is read last, so that a task which ends meanwhile is in one or the other.
StatusTable gather(const std::string& log_path, SlurmClient& slurm) {
  const auto [runs, dead_runs] = find_runs(log_path);
  const std::vector<JobStatus> jobs = peek_at_jobs(slurm, log_path);
  if (runs.empty() && jobs.empty() && !path_exists(log_path)) throw os_error(log_path, ENOENT);
  StatusTable table;
  add_records(log_path, table);
  for (const LiveRun& run : dead_runs) {
    if (run.is_cancellable()) add_abandoned(run, table);
  }
  for (const LiveRun& run : runs) {
    for (TaskStatus& task : run.is_cancellable() ? tasks_of(run) : std::vector<TaskStatus>()) {
      if (!task.state.empty()) table.add(std::move(task));
    }
  }
  for (const JobStatus& job : jobs) table[job.name] = status_of(job);
  // A step or a job knows more of its own task.
  for (const LiveRun& run : runs) {
    for (TaskStatus& task : run.is_cancellable() ? std::vector<TaskStatus>() : tasks_of(run)) {
      if (task.is_live() && table[task.name].is_live()) table[task.name] = task;
    }
  }
  return table;
}

std::string details_of(const TaskStatus& task) {
  constexpr size_t kMostDeps = 3;
  constexpr size_t kMostResults = 5;
  constexpr size_t kLongestResult = 40;
  Strings parts;
  for (const auto& [key, finding] : task.results) {
    if (parts.size() < kMostResults && finding.json.size() <= kLongestResult)
      parts.push_back(sformat("{}={}", key, text_of(finding)));
  }
  if (task.elapsed) parts.push_back(human_duration(*task.elapsed));
  if (task.mem_bytes) parts.push_back(human_size(*task.mem_bytes));
  if (!task.gpus.empty()) parts.push_back("GPU " + join(task.gpus, ","));
  if (!task.waiting_for.empty() && task.deps.empty()) parts.push_back("for " + task.waiting_for);
  if (!task.deps.empty())
    parts.push_back("for " + join(std::span(task.deps).first(std::min(task.deps.size(), kMostDeps)), ", "));
  if (task.deps.size() > kMostDeps) parts.push_back(sformat("and {} more", task.deps.size() - kMostDeps));
  if (!task.host.empty()) parts.push_back("on " + task.host);
  if (!task.slurm_id.empty()) parts.push_back("job " + task.slurm_id);
  if (!task.is_live() && !task.reason.empty()) parts.push_back(task.reason);
  return printable(join(parts, ", "));
}

// The counts first, and then the tasks that matter most, so that `watch` shows those.
void write_for_people(std::vector<TaskStatus> tasks, Output& out) {
  const auto urgency = [](const TaskStatus& task) {
    const bool went_wrong = !task.is_live() && !is_one_of(task.state, {"ok", "skipped"});
    return std::pair(task.state == "running" ? 0
                     : went_wrong            ? 1
                     : task.is_live()        ? 2
                                             : 3,
                     std::string_view(task.state));
  };
  std::ranges::stable_sort(tasks, {}, urgency);
  Map<size_t> counts;
  size_t width = 0;
  for (const TaskStatus& task : tasks) {
    ++entry(counts, task.state);
    width = std::clamp<size_t>(task.name.size(), width, 40);
  }
  Strings parts;
  for (const auto& [state, count] : counts) parts.push_back(sformat("{} {}", count, state));
  out << (tasks.empty() ? "no tasks" : join(parts, ", ")) << '\n';
  for (const TaskStatus& task : tasks) {
    out << trim(sformat("{:<9}  {:<{}}  {}", task.state, printable(task.name), std::max<size_t>(width, 1),
                        details_of(task)))
        << '\n';
  }
}

}  // namespace

void show_status(const std::string& log_path, bool json, SlurmClient& slurm) {
  std::vector<TaskStatus> tasks = gather(log_path, slurm).tasks();
  std::erase_if(tasks, [](const TaskStatus& task) { return task.state.empty(); });
  Output out;
  if (json) {
    for (const TaskStatus& task : tasks) {
      JsonWriter(out.buffer()).value(task);
      out << '\n';
    }
  } else {
    write_for_people(std::move(tasks), out);
  }
  out.flush();
}

void show_leases(bool json) {
  std::vector<LeaseState> leases;
  JsonParser parser;
  for (const std::string& note : live_lease_notes(lock_directory()))
    read_json(parser.parse(note), leases.emplace_back());
  std::ranges::sort(leases, {}, [](const LeaseState& lease) { return std::tie(lease.state, lease.since); });
  Output out;
  for (const LeaseState& lease : leases) {
    Strings parts{human_duration(since_epoch() - lease.since)};
    if (!lease.waiting_for.empty()) parts.push_back("for " + lease.waiting_for);
    if (!lease.cpus.empty()) parts.push_back("CPU " + format_ranges(lease.cpus));
    if (!lease.gpus.empty()) parts.push_back("GPU " + join(lease.gpus, ","));
    if (lease.gpu_mem) parts.push_back("a share of " + human_size(*lease.gpu_mem));
    if (json) JsonWriter(out.buffer()).value(lease);
    if (!json) out << printable(sformat("{:<9}  {}  {}", lease.state, lease.name, join(parts, ", ")));
    out << '\n';
  }
  if (leases.empty() && !json) out << "no leases\n";
  out.flush();
}

}  // namespace tu::run
