// What is known of each task: one fold over the log, in the log's order. No clock decides what is latest.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <unordered_set>

#include "graph/names.h"
#include "model/attempt.h"
#include "record/last_attempt.h"

namespace tu::run {

struct LogBookmark;

struct Past {
  LastAttempt last;            // a skip that says nothing of the task's results is no attempt
  std::string encoded;         // the basis of its latest success, in the wire format, which takes half the memory
  bool is_older = false;       // an earlier release recorded that success
  bool was_completed = false;  // and what it lacked has been filled in, but not yet logged
  bool is_in_slurm = false;    // a job of the task is alive
  // These are places in the log, from 1.
  uint32_t ran_at = 0;      // its latest attempt
  uint32_t judged_at = 0;   // its latest success, or the --touch that accepted it
  uint32_t changed_at = 0;  // the first success that left its outputs as the latest did
  uint64_t outputs = 0;     // a hash of those outputs
  Node origin = kNoNode;    // for a task of a subgraph

  bool has_run() const { return ran_at > 0; }
  bool has_succeeded() const { return !encoded.empty(); }
  // The basis of the task's latest success. It is empty if the task has had none.
  Basis basis() const;
};

class History {
 public:
  using IsOurs = std::function<bool(std::string_view name)>;

  // The history of an empty log.
  History() = default;
  static History read(const std::string& log_path, bool leaves_a_cpu_free = false);
  // For a single command, this reads only the named tasks, and only this rank's records.
  static History search(const std::string& log_path, const Strings& names);

  // Drops the records of commands that ran inside one of our tasks. Such a command may share a name with another of our
  // tasks, but is no attempt at that task.
  void forget_what_ran_inside(const std::string& log_path, const IsOurs& is_ours);

  // Adds what has happened since the log was read.
  void note(Record& record);
  void note(std::string_view name, const Outcome& outcome);
  // Notes that the task has a live Slurm job, and so is not done.
  void note_live_job(std::string_view name);
  // Stores a basis that has been completed as older_records.h describes. Several threads may complete different tasks
  // at once.
  void complete(std::string_view name, const Basis& basis);
  // The task that the log calls `old_name` is now called `name`.
  void rename(std::string_view old_name, std::string_view name);

  const Past& of(std::string_view name) const;
  // Returns what the task's last unsuccessful attempt left, unless the task has succeeded since.
  Fingerprints left_by(std::string_view name) const;
  // Returns the record of the task's last attempt, if that was a retry or ran out of time or memory.
  const Record* last_try(std::string_view name) const;
  // Calls `visit` for each task whose latest success an earlier release recorded.
  void each_older(const std::function<void(std::string_view name, const Past&)>& visit) const;
  // Calls `visit` for each task of a subgraph that has ever succeeded.
  void each_of_a_subgraph(const std::function<void(std::string_view name, std::string_view origin)>& visit) const;
  // Whether tasks of subgraphs may have left files other than these. `directory` is where their paths start.
  bool may_have_other_subgraph_files(const std::string& directory, const std::vector<std::string_view>& paths) const;
  // The warning about lines that are not records, or nothing if there are none.
  const std::string& warning() const { return warning_; }

 private:
  Node number_of(std::string_view name);
  void note_request(Node task, const Record& record);
  void note_success(Node task, Basis basis);
  // See history_cache.cpp, whose transfer() must list each of the members below.
  void transfer(const auto& copy);
  void load(const std::string& path, LogBookmark& bookmark);
  void store(const std::string& path, const LogBookmark& bookmark);

  Names names_;
  LargeVector<Past> pasts_;
  std::map<Node, Fingerprints> left_;
  std::map<Node, Record> last_tries_;
  uint32_t place_ = 0;
  std::string warning_;
  std::vector<uint64_t> subgraph_files_;  // hashes of the paths that tasks of subgraphs have left
  // For forget_what_ran_inside(). Ids are hashed.
  struct Id {
    uint64_t hash;
    Node task;
  };
  std::vector<Id> ids_;
  std::unordered_set<uint64_t> parents_;
};

// Reads a log on a thread of its own while the graph is being loaded, which is before the log can be locked.
class EarlyHistory {
 public:
  explicit EarlyHistory(const std::string& log_path);
  // Returns what History::read() would give now. Call it only once.
  History take();

 private:
  std::string log_path_;
  std::string state_read_;
  std::future<History> history_;
};

}  // namespace tu::run
