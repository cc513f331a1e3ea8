// One try at a task, how it ended, and the records that can be written of it without running it.
#pragma once

#include <memory>

#include "fingerprint/fingerprinter.h"
#include "model/basis.h"
#include "sys/fd.h"

namespace tu::run {

// The settings that are the same for every task of a run.
struct Settings {
  std::string run;
  std::string parent;
  Micros kill_after = std::chrono::seconds(10);
  Micros linger = std::chrono::seconds(5);
  std::optional<Micros> lease_timeout;
  double retry_grow = 2;
  bool compss = false;
  bool verbose = false;
  bool tag = false;
  bool delete_on_error = false;
  int64_t hash_limit = kGiB;
  std::string watched_log;  // the log beside which the run shows its live status; empty for none
  std::string kept_log;     // the log, where it can be read again; with none, nothing is known of earlier runs
  std::string directory;    // run-task's working directory, as seen from that log
  bool notes_named_files = false;
  std::optional<Micros> began;     // the run's start by the clock that files get; only for a run with no kept log
  std::optional<bool> is_partial;  // as in Record

  // The rest hold only on this host.
  std::vector<int> cpu_list;
  std::optional<Strings> gpu_list;
  int process_group = -1;  // run-task's, which commands join so that the terminal reaches them; 0 for one each
  bool in_graph = false;   // stdin is /dev/null, and output is passed on in whole lines
  bool stdout_to_stderr = false;
  bool erase_progress = false;
  bool readable_log = false;
  bool bound_by_slurm = false;        // the CPUs and GPUs that were inherited are the task's own
  std::string output_file;            // where Slurm keeps the job's output
  std::optional<Micros> deadline;     // since the epoch
  bool returns_records = false;       // in the outcome, and not to the log
  std::optional<Micros> ranks_began;  // for one rank of a launch: files written since may be its peers' work
  std::string hosts;                  // of a task with several ranks, joined by commas

  operator FingerprintSettings() const { return {hash_limit, kept_log}; }

  // What Slurm's orders carry to a node.
  static void each_field(auto& self, auto&& field) {
    field("run", self.run);
    field("parent", self.parent);
    field("kill_after_us", self.kill_after);
    field("linger_us", self.linger);
    field("lease_timeout_us", self.lease_timeout);
    field("retry_grow", self.retry_grow);
    field("compss", self.compss);
    field("verbose", self.verbose);
    field("tag", self.tag);
    field("delete_on_error", self.delete_on_error);
    field("hash_limit", self.hash_limit);
    field("watched_log", self.watched_log);
    field("kept_log", self.kept_log);
    field("dir", self.directory);
    field("notes_named_files", self.notes_named_files);
    field("began_us", self.began);
    field("partial", self.is_partial);
  }
};

// How a task's stdout is passed on, where it is one of many.
enum class Passing : uint8_t {
  in_lines,
  as_written,
  whole,             // it is held until the attempt has ended, and comes with the outcome
  whole_to_its_end,  // likewise, and the attempt lasts until its output is closed
};
inline bool is_held(Passing passing) { return passing >= Passing::whole; }

// Reasons for which an attempt is recorded as cancelled, in every mode.
constexpr const char* kReaderHasGone = "the reader of its output has gone";
constexpr const char* kKilledBeforeDelivery = "run-task was killed before it had delivered the output";

// Little output is held in memory, and much in a temporary file.
struct HeldOutput {
  std::string bytes;
  std::shared_ptr<Fd> file;  // it goes between processes by itself, and not on the wire

  bool empty() const { return bytes.empty() && !file; }
  off_t size_of_file() const;  // 0 if there is none
};

struct Attempt {
  Task task;  // with its command and redirections expanded, and its request as this attempt makes it
  int number = 1;
  std::string worker;
  Micros waited{};    // for a slot, before the supervisor got it
  std::string input;  // for --map: a file that stands in for stdin, and is no part of the task
  Passing passing = Passing::in_lines;
  FileContext files;
  std::string waited_for;  // what the attempt lacked for most of its wait
  std::string id;          // of its record, once it has been started
  Strings variables;       // see variables_mentioned(); the driver's environment decides
  bool is_forced = false;  // the task is to run whatever its files say
  std::string former_name;
  bool has_been_lost = false;   // an earlier attempt was lost with its node
  bool returns_record = false;  // in the outcome, because the driver may yet change it
  std::string step_stem;        // for an srun: how the names of its step's files begin
};

// What an attempt is doing now.
struct Activity {
  size_t task = 0;
  std::string waiting_for;  // "cpus" or "gpus", while it waits for a lease; "slurm" for a step; "node" for a worker;
                            // "output" for the reader of the run's stdout
  std::string host;
  std::optional<Micros> start;
  std::optional<int64_t> mem_bytes;
  Strings gpus;
  std::string slurm_id;
  Map<Finding> results;  // the latest

  static void each_field(auto& self, auto&& field) {
    field("waiting_for", self.waiting_for);
    field("host", self.host);
    field("start_us", self.start);
    field("mem_bytes", self.mem_bytes);
    field("gpus", self.gpus);
    field("slurm_id", self.slurm_id);
    field("results", self.results);
  }
};

struct Outcome {
  Status status = Status::unknown;
  int exit_status = 0;  // what run-task exits with, if this was its one command
  int signal = 0;       // that ended the command
  std::string reason;
  std::string stderr_tail;
  Strings warnings;  // that have not reached our stderr
  std::string log_error;
  bool launched = false;
  bool reader_gone = false;           // run-task's output is a pipe that no one reads any more
  bool retiring = false;              // the supervisor takes no more attempts
  bool failed_with_status_0 = false;  // so the command has not spoken for itself
  bool may_still_run = false;         // so no retry may start beside it
  bool up_to_date = false;            // so it did not run, and has no record
  std::string record;                 // its lines, where they have not been logged
  Basis basis;
  Strings result_keys;  // of the results that it reported
  HeldOutput output;
  std::string output_error;      // why some of its stdout could not be passed on
  bool has_lost_output = false;  // after `record` was written, which may therefore still tell of a success

  void lose_output(Status ending, std::string why) {
    if (status != Status::ok) return;
    has_lost_output = true;
    status = ending;
    reason = std::move(why);
  }
};

// Returns the spec, which is a hash of the task's command. `cwd` stands for the task's directory.
std::string spec_of(const Task& task, const std::string& cwd);
std::string spec_of(const Task& task);
// The task's directory as seen from the log, so that a project can be moved with its log. Empty with no kept log.
std::string directory_of(const Task& task, const Settings& settings);
// Returns the attempt's record, as far as that is known before the start.
Record blank_record(const Attempt& attempt, const Settings& settings);
// The task is skipped because it depends on the task called `cause`.
Record dependant_record(const Attempt& attempt, const Settings& settings, std::string_view cause);
// The task is skipped because the run was stopped: by the failure of the task called `cause`, if that is known.
Record stopped_record(const Attempt& attempt, const Settings& settings, std::string_view cause = {});
// The task is skipped because it could not have ended in time.
Record overdue_record(const Attempt& attempt, const Settings& settings, std::string_view /*cause*/ = {});
// The task fails for what the driver has found, outside any run of its command.
Record refused_record(const Attempt& attempt, const Settings& settings, std::string type, std::string problem);
// Takes a success back: gives the record another status, and lists its outputs as what a failure left.
void overturn_success(Record& record, Status status, std::string type, std::string reason);
// Gives a record another status, because the attempt's stdout has not reached the run's. A failure keeps its own
// status.
void record_as_undelivered(Record& record, Status status, const std::string& reason);
// The task is cancelled on request before it has started.
Record cancelled_record(const Attempt& attempt, const Settings& settings);

}  // namespace tu::run
