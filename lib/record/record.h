// One attempt at a task, as taskutils-records(5) describes it. Empty or absent means unknown.
#pragma once

#include "record/observation.h"
#include "task/task.h"

namespace tu {

constexpr int kRecordVersion = 1;

enum class Status : uint8_t { unknown, ok, failed, signaled, timeout, oom, cancelled, skipped };

std::string_view status_name(Status status);
Status status_named(std::string_view name);
// Whether the attempt ran, or tried to, and went wrong.
inline bool is_failure(Status status) { return status >= Status::failed && status <= Status::oom; }
// An import may not say how a job ended.
inline bool counts_as_success(Status status) { return status == Status::ok || status == Status::unknown; }

struct Failure {
  std::string type;
  std::string message;

  bool empty() const { return type.empty() && message.empty(); }
  static void each_field(auto& self, auto&& field) {
    field("type", self.type, Always{});
    field("message", self.message, Always{});
  }
};

struct Sample {
  Micros at;  // since the start
  int64_t mem_bytes;
  Micros cpu;  // used so far
};

struct Event {
  std::string name;
  Micros start{};  // since the epoch
  Micros wall{};

  static void each_field(auto& self, auto&& field) {
    field("name", self.name, Always{});
    field("start_us", self.start);
    field("wall_us", self.wall);
  }
};

// What a task says that it found: any JSON value, kept as its text.
struct Finding {
  std::string json;
  auto operator<=>(const Finding&) const = default;
};

struct Record {
  std::string id;
  std::string run;
  std::string parent;
  std::string name;
  std::string former_name;  // under which an earlier release recorded the task
  std::string origin;       // the task of the graph from whose subgraph it came, at any depth
  std::string kind;
  Strings deps;
  CommandLine cmd;
  std::optional<int> attempt;
  std::optional<int> retries;
  StringMap categories;
  NumberMap numerics;
  std::string spec;
  std::string directory;  // as seen from the log
  Strings variables;      // NAME=HASH for each that its script mentions
  Status status = Status::unknown;
  std::optional<int> exit;
  std::optional<int> signal;
  Failure error;
  std::optional<int> oom_kills;
  std::optional<int> stragglers_killed;
  Strings warnings;

  std::string host;
  std::string ip;
  std::optional<int> pid;
  std::string worker;
  std::string slurm_id;
  std::optional<int> rank;
  std::vector<int> cpus;
  Strings gpus;

  std::optional<Micros> start;
  std::optional<Micros> wall;
  std::optional<Micros> wait;
  std::optional<Micros> noted;  // when a task that never started was given up
  std::optional<Micros> user;
  std::optional<Micros> sys;
  std::optional<int64_t> read_bytes;
  std::optional<int64_t> write_bytes;
  std::optional<int64_t> mem_bytes;
  std::string mem_method;
  std::optional<bool> mem_may_include_cache;

  Resources requested;
  std::vector<Sample> samples;
  std::vector<Event> events;
  Fingerprints inputs;
  Fingerprints outputs;
  std::optional<Fingerprints> named;  // absent if they were not looked at
  Fingerprints left;                  // what it wrote that is no result: redirections, or the outputs of a failure
  std::optional<bool> gathered;       // another task of its graph read a directory that holds its files
  std::optional<bool> redo;           // it was skipped, but was to run whatever its files say
  std::optional<bool> touched;        // it did not run: its outputs were taken as they stood
  std::optional<int64_t> gpu_mem_bytes;
  std::optional<double> gpu_busy;
  std::vector<Sample> gpu_samples;  // of the memory and the time of all its GPUs together
  Map<Finding> results;
  std::string waited_for;
  std::optional<int> cpus_allowed;  // to run-task, and so to all its tasks together
  std::string stdout_path;
  std::string stderr_path;
  StringMap result_patterns;
  std::optional<bool> partial;  // its run may have left tasks out, as --resume does
  Strings reads;                // the files that --observe saw it read, and that it does not declare
  Strings writes;               // likewise
  std::optional<Observation> observed;

  // The log's writer and reader, and CSV both ways, all follow from this list.
  static void each_field(auto& self, auto&& field) {
    field("id", self.id);
    field("run", self.run);
    field("parent", self.parent);
    field("name", self.name, Always{});
    field("former_name", self.former_name);
    field("origin", self.origin);
    field("kind", self.kind);
    field("deps", self.deps, Always{});
    field("cmd", self.cmd);
    field("attempt", self.attempt);
    field("retries", self.retries);
    field("categories", self.categories);
    field("numerics", self.numerics);
    field("spec", self.spec);
    field("dir", self.directory);
    field("variables", self.variables);
    field("status", self.status);
    field("exit", self.exit);
    field("signal", self.signal);
    field("error", self.error);
    field("oom_kills", self.oom_kills);
    field("stragglers_killed", self.stragglers_killed);
    field("warnings", self.warnings);
    field("host", self.host);
    field("ip", self.ip);
    field("pid", self.pid);
    field("worker", self.worker);
    field("slurm_id", self.slurm_id);
    field("rank", self.rank);
    field("cpus", self.cpus);
    field("gpus", self.gpus);
    field("start_us", self.start);
    field("wall_us", self.wall);
    field("wait_us", self.wait);
    field("noted_us", self.noted);
    field("user_us", self.user);
    field("sys_us", self.sys);
    field("read_bytes", self.read_bytes);
    field("write_bytes", self.write_bytes);
    field("mem_bytes", self.mem_bytes);
    field("mem_method", self.mem_method);
    field("mem_may_include_cache", self.mem_may_include_cache);
    field("requested", self.requested);
    field("samples", self.samples);
    field("events", self.events);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("named", self.named);
    field("left", self.left);
    field("gathered", self.gathered);
    field("redo", self.redo);
    field("touched", self.touched);
    field("gpu_mem_bytes", self.gpu_mem_bytes);
    field("gpu_busy", self.gpu_busy);
    field("gpu_samples", self.gpu_samples);
    field("results", self.results);
    field("waited_for", self.waited_for);
    field("cpus_allowed", self.cpus_allowed);
    field("stdout", self.stdout_path);
    field("stderr", self.stderr_path);
    field("result_patterns", self.result_patterns);
    field("partial", self.partial);
    field("reads", self.reads);
    field("writes", self.writes);
    field("observed", self.observed);
  }

  const std::string& kind_or_name() const { return kind.empty() ? name : kind; }

  void set_outcome(Status outcome, std::string type, std::string message) {
    status = outcome;
    error = {std::move(type), std::move(message)};
  }
};

void write_json(JsonWriter& json, Status status);
void write_json(JsonWriter& json, const Sample& sample);
inline void write_json(JsonWriter& json, const Finding& finding) { json.raw(finding.json); }
// Appends the record's line, newline included.
void append_record(std::string& out, const Record& record);

}  // namespace tu
