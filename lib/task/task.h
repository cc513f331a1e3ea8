// A task, as taskutils-tasks(5) describes it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/units.h"

namespace tu {

using Strings = std::vector<std::string>;
using StringMap = std::vector<std::pair<std::string, std::string>>;
using NumberMap = std::vector<std::pair<std::string, double>>;

template <class Value>
const Value* lookup(const std::vector<std::pair<std::string, Value>>& map, std::string_view key) {
  for (const auto& [name, value] : map) {
    if (name == key) return &value;
  }
  return nullptr;
}

template <class Value>
Value& entry(std::vector<std::pair<std::string, Value>>& map, std::string_view key) {
  for (auto& [name, value] : map) {
    if (name == key) return value;
  }
  return map.emplace_back(key, Value()).second;
}

// An argument vector, or one script for /bin/sh.
struct CommandLine {
  Strings words;
  bool is_script = false;

  bool empty() const { return words.empty(); }
  Strings argv() const { return is_script ? Strings{"/bin/sh", "-c", words.front()} : words; }
  // As it would be typed.
  std::string text() const;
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

  // As in timeout(1), a limit of 0 is none.
  void drop_zero_limits() {
    if (timeout == Micros(0)) timeout.reset();
    if (mem_limit == 0) mem_limit.reset();
  }
  bool operator==(const Resources&) const = default;
};

constexpr int kMostCpus = 8192;
constexpr int kMostGpus = 1024;
constexpr int kMostRanks = 1'000'000;
constexpr int kMostRetries = 1000;

enum class OnFailure { stop, skip, ignore };
OnFailure parse_on_failure(std::string_view word);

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
};

}  // namespace tu
