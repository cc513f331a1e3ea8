// One try at a task, how it ended, and the records that can be written of it without running it.
#pragma once

#include "record/record.h"

namespace tu::run {

// The same for every task of a run.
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
  bool exact_stdout = false;  // no newline is added to it
  bool delete_on_error = false;
  int64_t hash_limit = kGiB;
  std::string watched_log;  // beside which the run shows what it is doing; empty for none

  // The rest hold only on this host.
  std::vector<int> cpu_list;
  std::optional<Strings> gpu_list;
  int process_group = -1;  // run-task's, which commands join so that the terminal reaches them; 0 for one each
  bool in_graph = false;   // stdin is /dev/null, and output is passed on in whole lines
  bool stdout_to_stderr = false;
  bool erase_progress = false;
  bool readable_log = false;
  bool bound_by_slurm = false;     // the CPUs and GPUs that were inherited are the task's own
  std::string output_file;         // where Slurm keeps the job's output
  std::optional<Micros> deadline;  // since the epoch
  bool returns_records = false;    // in the outcome, and not to the log
  std::string hosts;               // of a task with several ranks, joined by commas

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
    field("exact_stdout", self.exact_stdout);
    field("delete_on_error", self.delete_on_error);
    field("hash_limit", self.hash_limit);
    field("watched_log", self.watched_log);
  }
};

// How things stood when a task last succeeded. While they stand so, it need not run.
struct Baseline {
  Fingerprints inputs;
  Fingerprints outputs;
  Fingerprints watched;  // the outputs of prerequisites that it does not say it reads, by key
  Strings follows;       // prerequisites that make it run if they do

  static void each_field(auto& self, auto&& field) {
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("watched", self.watched);
    field("follows", self.follows);
  }
};

// What the driver knows of a task's files, for whoever runs it. Files go by their file_key().
struct FileBrief {
  Strings promised;    // other tasks' outputs that its patterns may match, ascending
  Fingerprints known;  // so that large files are not hashed again
  // The rest is for a Slurm job, which has no driver to decide for it.
  std::optional<Baseline> unless_unchanged;
  Map<int64_t> temps;  // that it makes or reads, and how many tasks must succeed before each is deleted

  bool empty() const { return promised.empty() && known.empty() && !unless_unchanged && temps.empty(); }
  static void each_field(auto& self, auto&& field) {
    field("promised", self.promised);
    field("known", self.known);
    field("unless_unchanged", self.unless_unchanged);
    field("temps", self.temps);
  }
};

struct Attempt {
  Task task;  // with its command and redirections expanded, and its request as this attempt makes it
  int number = 1;
  std::string worker;
  Micros waited{};  // for a slot, before the supervisor got it
  // For --map and --keep-order: files that stand in for stdin and stdout, and are no part of the task.
  std::string input;
  std::string output;
  FileBrief files;
  std::string waited_for;  // most of that time
};

// What an attempt is doing now.
struct Activity {
  size_t task = 0;
  std::string waiting_for;  // "cpus" or "gpus", while it waits for a lease; "slurm" for a step; "node" for a worker
  std::string host;
  std::optional<Micros> start;
  std::optional<int64_t> mem_bytes;
  Strings gpus;
  std::string slurm_id;

  static void each_field(auto& self, auto&& field) {
    field("waiting_for", self.waiting_for);
    field("host", self.host);
    field("start_us", self.start);
    field("mem_bytes", self.mem_bytes);
    field("gpus", self.gpus);
    field("slurm_id", self.slurm_id);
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
  bool reader_gone = false;  // run-task's output is a pipe that no one reads any more
  bool retiring = false;     // the supervisor takes no more attempts
  bool lacks_an_output = false;
  bool up_to_date = false;  // so it did not run, and has no record
  std::string record;       // its line, where the settings ask for that
  Fingerprints hashed;      // its large files, by key
};

std::string spec_of(const Task& task);
// As far as it is known before the start.
Record blank_record(const Attempt& attempt, const Settings& settings);
// It is skipped because it depends on the task called `cause`.
Record dependant_record(const Attempt& attempt, const Settings& settings, std::string_view cause);
// It is skipped because the run was stopped: by the failure of the task called `cause`, if that is known.
Record stopped_record(const Attempt& attempt, const Settings& settings, std::string_view cause = {});
// It is skipped because it could not have ended in time.
Record overdue_record(const Attempt& attempt, const Settings& settings, std::string_view /*cause*/ = {});
// It is cancelled on request before it has started.
Record cancelled_record(const Attempt& attempt, const Settings& settings);

}  // namespace tu::run
