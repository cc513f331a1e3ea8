// A task, as taskutils-tasks(5) describes it.
#pragma once

#include "json/json_writer.h"

namespace tu {

// An argument vector, or one script for a shell.
struct CommandLine {
  Strings words;
  bool is_script = false;

  bool empty() const { return words.empty(); }
  void clear() {
    words.clear();
    is_script = false;
  }
  // A script stands under /bin/sh here, whichever shell is found for it when it runs.
  Strings argv() const { return is_script ? Strings{"/bin/sh", "-c", words.front()} : words; }
  // As it would be typed.
  std::string text() const { return is_script ? words.front() : shell_words(words); }
};

struct Resources {
  std::optional<int> cpus;
  std::optional<int> gpus;
  std::optional<int64_t> mem;
  std::optional<Micros> time;
  std::optional<int64_t> mem_limit;
  std::optional<Micros> timeout;
  std::optional<int> nodes;
  std::optional<int> ranks;
  std::optional<int64_t> gpu_mem;  // of each GPU, which others may then share

  int gpu_count() const { return gpus.value_or(gpu_mem ? 1 : 0); }

  // As a record's `requested` has them.
  static void each_field(auto& self, auto&& field) {
    field("cpus", self.cpus);
    field("gpus", self.gpus);
    field("mem_bytes", self.mem);
    field("time_us", self.time);
    field("mem_limit_bytes", self.mem_limit);
    field("timeout_us", self.timeout);
    field("nodes", self.nodes);
    field("ranks", self.ranks);
    field("gpu_mem_bytes", self.gpu_mem);
  }

  // As in timeout(1), a limit of 0 is none.
  void drop_zero_limits() {
    if (timeout == Micros(0)) timeout.reset();
    if (mem_limit == 0) mem_limit.reset();
    if (gpu_mem == 0 || gpus == 0) gpu_mem.reset();
  }
  bool empty() const { return *this == Resources(); }
  bool operator==(const Resources&) const = default;
};

constexpr int kMostCpus = 8192;
constexpr int kMostGpus = 1024;
constexpr int kMostRanks = 1'000'000;
constexpr int kMostRetries = 1000;

enum class OnFailure { stop, skip, ignore, kill };
OnFailure parse_on_failure(std::string_view word);

// How a key may be written in a stream, where its type does not say enough.
struct Count {
  int least;
  int most;
};
struct Variables {};  // an object whose keys can be variables' names
struct Appended {};   // an array that adds to the default
struct Paths {        // an array of them, or just one
  bool appended = false;
};

struct Task {
  std::string name;
  std::string kind;
  Strings deps;
  CommandLine cmd;
  Resources resources;
  int retries = 0;
  OnFailure on_failure = OnFailure::stop;
  StringMap env;
  std::string cwd;
  std::string stdin_path;
  std::string stdout_path;
  std::string stderr_path;
  Strings stage;
  StringMap categories;
  NumberMap numerics;
  Strings slurm_args;
  Strings inputs;
  Strings outputs;
  Strings temp;  // outputs that are deleted once they have been read
  Strings keep;  // outputs that are never cleared
  Strings shell;
  Strings wrap;
  std::string subgraph;       // an output that is a stream of further tasks
  StringMap result_patterns;  // by key: the regular expression that finds that result in its output
  bool observe = false;       // watch which files its processes really use

  bool declares_outputs() const { return !outputs.empty() || !temp.empty() || !keep.empty() || !subgraph.empty(); }
  // In the order in which {outputs.N} counts them.
  Strings declared_outputs() const {
    return outputs + temp + keep + (subgraph.empty() ? Strings() : Strings{subgraph});
  }
  bool declares_files() const { return !inputs.empty() || declares_outputs(); }
  // Whether it declares files, or has a redirection or a staged file, which count as inputs and outputs too.
  bool has_files() const {
    return declares_files() || !stdin_path.empty() || !stdout_path.empty() || !stderr_path.empty() || !stage.empty();
  }
  Strings implied_inputs() const { return stdin_path.empty() ? stage : Strings{stdin_path} + stage; }
  // `command` under this task's shell and wrapper.
  CommandLine wrapped(const CommandLine& command) const;

  // The stream's reader, Slurm's orders and the channel to a supervisor all follow from this list.
  static void each_field(auto& self, auto&& field) {
    field("name", self.name);
    field("deps", self.deps);
    field("time", self.resources.time, Bare::refused);
    field("cmd", self.cmd);
    field("kind", self.kind);
    field("cpus", self.resources.cpus, Count{1, kMostCpus});
    field("gpus", self.resources.gpus, Count{0, kMostGpus});
    field("mem", self.resources.mem, Bare::refused);
    field("mem_limit", self.resources.mem_limit, Bare::refused);
    field("timeout", self.resources.timeout, Bare::allowed);
    field("retries", self.retries, Count{0, kMostRetries});
    field("on_failure", self.on_failure);
    field("env", self.env, Variables{});
    field("cwd", self.cwd);
    field("stdin", self.stdin_path);
    field("stdout", self.stdout_path);
    field("stderr", self.stderr_path);
    field("stage", self.stage);
    field("categories", self.categories);
    field("numerics", self.numerics);
    field("nodes", self.resources.nodes, Count{1, kMostRanks});
    field("ranks", self.resources.ranks, Count{1, kMostRanks});
    field("slurm_args", self.slurm_args, Appended{});
    field("inputs", self.inputs, Paths{.appended = true});
    field("outputs", self.outputs, Paths{});
    field("temp", self.temp, Paths{});
    field("keep", self.keep, Paths{});
    field("subgraph", self.subgraph);
    field("shell", self.shell);
    field("wrap", self.wrap);
    field("gpu_mem", self.resources.gpu_mem, Bare::refused);
    field("result_patterns", self.result_patterns);
    field("observe", self.observe);
  }
};

// Whether the text has one of the placeholders that run-task fills in only as a task with files starts.
inline bool has_late_placeholder(std::string_view text) {
  return mentions(text, {"{inputs}", "{inputs.", "{outputs}", "{outputs.", "{cpus}"});
}

// Appends the task's line of a stream, newline included.
void append_task(std::string& out, const Task& task);

// The last line of a stream whose writer has failed. Its name is empty, so every reader of every release refuses it.
std::string failure_line(std::string_view problem);
constexpr std::string_view kFailureKey = "writer_failed";

void write_json(JsonWriter& json, const CommandLine& command);
void write_json(JsonWriter& json, OnFailure policy);

}  // namespace tu
