// Computes the figures that a summary shows. A figure that cannot be known is absent.
#pragma once

#include "analysis/runs.h"

namespace tu::profile {

struct Imbalance {
  Index slowest;
  size_t ranks;
  double wall;  // Each of these three is the highest rank's figure divided by the mean.
  std::optional<double> cpu;
  std::optional<double> mem;
};

struct RunFigures {
  Run run;
  std::array<size_t, 8> statuses{};  // of the outermost attempts, by Status
  std::optional<double> parallelism;
  int most_at_once = 0;
  int64_t waited = 0;
  std::optional<int64_t> cpu;
  Index largest = kNone;
  std::optional<int64_t> memory_peak;  // on the host where it is highest
  Node peak_host = 0;
  size_t hosts = 0;
  size_t gpus = 0;
  int64_t gpu_idle = 0;               // summed over those GPUs, while no task held them
  std::vector<Imbalance> imbalances;  // worst first
};

struct GroupFigures {
  std::string_view name;
  size_t count = 0;
  size_t failures = 0;
  int64_t total_time = 0;
  std::optional<int64_t> median_time;
  std::optional<int64_t> longest_time;
  std::optional<double> cpu_efficiency;  // CPU time as a share of the CPUs held, or of one CPU
  std::optional<int64_t> largest_mem;
  std::optional<double> mem_of_request;
  std::optional<double> time_of_request;
  std::optional<double> gpu_busy;
  std::optional<int64_t> largest_gpu_mem;
  std::optional<double> gpu_mem_of_request;
};

struct Figures {
  std::vector<RunFigures> runs;
  std::vector<GroupFigures> groups;  // the most time first
};

Figures compute_figures(const History& history, std::vector<Run> runs);

}  // namespace tu::profile
