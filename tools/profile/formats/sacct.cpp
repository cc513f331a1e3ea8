// Imports sacct's output. A job's row has what was asked for, and the rows of its steps have what was used.
#include <algorithm>

#include "cli/program.h"
#include "formats/formats.h"
#include "formats/sacct_comment.h"
#include "formats/sacct_steps.h"
#include "record/slurm_state.h"
#include "sys/ids.h"

namespace tu::profile {
namespace {

struct Job {
  std::string id;
  const SacctRow* row = nullptr;
  std::vector<const SacctRow*> steps;
};

// In padded columns a long id is cut, so that an array's jobs and their steps may all look alike.
class JobFinder {
 public:
  void add(const SacctRow& row, const SacctFields& fields) {
    std::string_view full_id = fields.id();
    if (!is_job_id(full_id)) throw data_error(quote(full_id) + " is not a job id");
    if (is_cut(full_id) && !fields.text("jobidraw").empty() && !is_cut(fields.text("jobidraw")) &&
        !is_step_of_last(fields))
      full_id = fields.text("jobidraw");
    if (is_cut(full_id)) {
      last_is_known_ = is_step_of_last(fields);
      if (!last_is_known_)
        throw data_error(sformat("the job id {} is cut short; use sacct --parsable2", quote(full_id)));
      return jobs_.back().steps.push_back(&row);
    }
    const std::string_view id = full_id.substr(0, full_id.find('.'));
    const auto [known, is_new] = latest_.try_emplace(sformat("{} {}", fields.text("cluster"), id), jobs_.size());
    if (is_new || (id == full_id && jobs_[known->second].row != nullptr)) {
      known->second = jobs_.size();
      jobs_.push_back({std::string(id)});
    }
    Job& job = jobs_[known->second];
    if (id == full_id) {
      job.row = &row;
    } else {
      job.steps.push_back(&row);
    }
    last_is_known_ = true;
  }

  const std::deque<Job>& jobs() const { return jobs_; }

 private:
  static bool is_cut(std::string_view id) { return id.ends_with('+') && id.find('.') == std::string_view::npos; }

  bool is_step_of_last(const SacctFields& fields) const {
    const std::string_view id = fields.id();
    const bool is_step = is_one_of(fields.text("jobname"), {"batch", "extern"}) ||
                         (fields.has("partition") && fields.text("partition").empty());
    return is_step && last_is_known_ && jobs_.back().id.starts_with(id.substr(0, id.size() - 1));
  }

  std::deque<Job> jobs_;
  std::unordered_map<std::string, size_t> latest_;
  bool last_is_known_ = false;
};

// Returns the request for one node. Before Slurm 21.08 a suffix said "for each node" or "for each CPU". Since then the
// figure is the job's total.
std::optional<int64_t> requested_memory(const SacctFields& row, int nodes) {
  const auto bytes = row.get("reqmem", [&](std::string_view text) {
    const char per = text.back();
    if (per == 'n' || per == 'c' || per == '?') text.remove_suffix(1);
    const auto amount = static_cast<double>(to_number(text) ? parse_size(std::string(text) + "M", Bare::refused)
                                                            : parse_size(text, Bare::refused));
    const int cpus = std::max({row.count("alloccpus"), row.count("ncpus"), row.count("reqcpus"), 1});
    return whole_amount(per == 'n' ? amount : amount * (per == 'c' ? cpus : 1) / nodes);
  });
  const int64_t found = bytes.value_or(row.tres("alloctres", "mem").value_or(0) / nodes);
  return found > 0 ? std::optional(found) : std::nullopt;
}

Resources read_request(const SacctFields& row) {
  Resources asked;
  const int nodes = row.nodes();
  if (const int cpus = std::max({row.count("alloccpus"), row.count("ncpus"), row.count("reqcpus")})) asked.cpus = cpus;
  if (nodes > 1) asked.nodes = nodes;
  if (const auto gpus = row.tres("alloctres", "gres/gpu"))
    asked.gpus = static_cast<int>(std::min<int64_t>(*gpus, kMostRanks));
  asked.mem = requested_memory(row, nodes);
  asked.time = row.duration("timelimit");
  if (!asked.time)
    asked.time =
        row.get("timelimitraw", [](std::string_view minutes) { return from_seconds(parse_number(minutes) * 60); });
  if (asked.time == std::chrono::days(365)) asked.time.reset();  // Slurm writes 365 days for no limit.
  return asked;
}

void read_times(const SacctFields& row, Record& record) {
  record.start = row.moment("start");
  const auto end = row.moment("end");
  record.wall = row.duration("elapsedraw");
  if (!record.wall) record.wall = row.duration("elapsed");
  if (!record.wall && record.start && end >= record.start) record.wall = *end - *record.start;
  // A job that was cancelled in the queue may show the moment of that as its start, but has no node.
  if (record.status == Status::cancelled && record.host.empty() && record.wall.value_or(Micros(0)) == Micros(0)) {
    record.start = record.wall = std::nullopt;
    record.noted = end;
    return;
  }
  record.user = row.duration("usercpu");
  if (record.user) record.sys = row.duration("systemcpu");
  if (!record.user) record.user = row.duration("totalcpu");
  // No job runs for a minute on no CPU time, so the figure was not gathered, or -X left it out.
  if (record.user == Micros(0) && record.sys <= Micros(0) && record.wall >= std::chrono::minutes(1))
    record.user = record.sys = std::nullopt;
  auto ready = row.moment("eligible");
  if (!ready) ready = row.moment("submit");
  if (ready && record.start >= ready) record.wait = *record.start - *ready;
}

// With no State field, a failure still shows in the exit code. 0:0 may as well be a job that is running.
std::string_view state_implied_by(int exit, int signal) {
  constexpr int kOutOfMemory = 125;
  if (signal == kOutOfMemory) return "OUT_OF_MEMORY";
  return exit != 0 || signal != 0 ? "FAILED" : "";
}

// A requeued job has a row for each try. With no Start field, the tries are told apart by their other times, and then
// by their order. The count restarts after the job's last row, since overlapping reports may have been joined.
class RequeueNames {
 public:
  std::string name_for(const SacctFields& row, std::string_view state, const Record& record) {
    const std::string job = sformat("{} {}", row.text("cluster"), record.slurm_id);
    if (!is_one_of(state, {"REQUEUED", "PREEMPTED", "NODE_FAIL", "RESIZING"})) {
      counts_.erase(job);
      return "";
    }
    if (record.start) return std::to_string(record.start->count());
    const std::string times =
        sformat("{} {} {}", record.wall.value_or(Micros(0)).count(), row.text("submit"), row.text("end"));
    return sformat("{} {}", times, counts_[job][times]++);
  }

 private:
  std::unordered_map<std::string, std::unordered_map<std::string, int>> counts_;
};

// Returns nothing for a job that has not ended.
std::optional<Record> read_job(const SacctFields& row, const std::string& id, RequeueNames& tries) {
  Record record;
  const auto [exit, signal] = row.exit_and_signal();
  const std::string_view state = row.has("state") ? row.text("state") : state_implied_by(exit, signal);
  if (!state.empty() && !apply_slurm_state(state, exit, signal, record)) return std::nullopt;
  record.slurm_id = id;
  record.kind = row.text("jobname");
  record.name = record.kind.empty() ? id : record.kind;
  record.host = row.text("nodelist");
  read_times(row, record);
  record.id = stable_id({"sacct", row.text("cluster"), id, tries.name_for(row, state, record)});
  record.requested = read_request(row);
  if (!is_snakemake_job_name(record.kind) || !read_snakemake_comment(row.text("comment"), record))
    read_comment_pairs(row.text("comment"), record);
  return record;
}

// Collects what the import could not learn from the fields that the user chose, for the warnings.
struct ImportWarnings {
  size_t imported = 0;
  size_t left_out = 0;
  bool knows_memory = false;
  bool knows_names = false;
  bool may_have_ranks = false;
  bool lacks_rules = false;
  size_t lost_steps = 0;  // jobs that completed although a step was killed
  std::string first_lost_step;

  void warn(const std::string& file) const {
    if (imported > 0 && !knows_memory)
      cli::warn(file + ": no job's memory is known; run sacct with the MaxRSS field, and without -X");
    if (imported > 0 && !knows_names)
      cli::warn(file + ": with no JobName field, the jobs are all of one kind; add JobName to sacct's --format");
    if (lacks_rules)
      cli::warn(file +
                ": jobs are named by a UUID, as Snakemake's are; to get their rules as kinds, run sacct with "
                "--parsable2 and the Comment field");
    if (left_out > 0)
      cli::warn(sformat("{}: left out {} with no end yet, or with only steps; import again when they have ended", file,
                        counted(left_out, "job")));
    if (lost_steps > 0)
      cli::warn(sformat("{}: {} completed although a step was killed, so check the results; first: {}", file,
                        counted(lost_steps, "job"), printable(first_lost_step)));
    if (may_have_ranks)
      cli::warn(file +
                ": with no NTasks field, each step's memory is taken to be one task's; add NTasks and NNodes to "
                "sacct's --format");
  }
};

void import_job(const Job& job, ImportProblems& problems, ImportWarnings& warnings, RequeueNames& tries,
                const Emit& emit) {
  std::optional<Record> record;
  if (job.row != nullptr) {
    const SacctFields row(*job.row, problems);
    warnings.knows_names = warnings.knows_names || row.has("jobname");
    if (!problems.row(job.row->line, [&] { record = read_job(row, job.id, tries); })) return;
  }
  if (!record) {
    ++warnings.left_out;
    return;
  }
  SacctSteps steps;
  for (const SacctRow* row : job.steps) {
    const SacctFields step(*row, problems);
    steps.add(step);
    warnings.may_have_ranks =
        warnings.may_have_ranks || (step.text("ntasks").empty() && !step.text("maxrss").empty() &&
                                    step.count("alloccpus") > 1 && !mentions(step.id(), {".b", ".e"}));
  }
  steps.complete(*record);
  if (record->status == Status::ok && !steps.kill().empty() && warnings.lost_steps++ == 0)
    warnings.first_lost_step = steps.kill();
  ++warnings.imported;
  warnings.knows_memory = warnings.knows_memory || record->mem_bytes;
  warnings.lacks_rules = warnings.lacks_rules || is_snakemake_job_name(record->kind);
  emit(*record);
}

}  // namespace

void import_sacct(TextInput& input, const FormatOptions& /*options*/, const Emit& emit) {
  ImportProblems problems(input.name());
  const SacctTable table = read_sacct_table(input, problems);
  JobFinder finder;
  for (const SacctRow& row : table.rows) {
    try {
      finder.add(row, SacctFields(row, problems));
    } catch (const Error& error) {
      problems.leave_out_row(row.line, error.what());
    }
  }
  ImportWarnings warnings;
  RequeueNames tries;
  for (const Job& job : finder.jobs()) import_job(job, problems, warnings, tries, emit);
  problems.report();
  warnings.warn(input.name());
}

}  // namespace tu::profile
