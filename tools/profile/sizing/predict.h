// Works out the requests of profile predict: for one task, for a stream of tasks, or for a whole recorded run.
#pragma once

#include "history/selection.h"
#include "io/output.h"

namespace tu::profile {

struct PredictOptions {
  double risk = 0.05;
  Task task;  // its kind, categories and numerics
  Strings task_files;
  bool overwrite = false;
  bool size_cpus = false;
  bool size_gpu_mem = false;
  std::optional<int64_t> headroom;
  std::optional<int64_t> default_mem;
  std::optional<Micros> default_time;
  std::optional<int> slots;
};

// These functions write nothing unless they can answer in full.
void predict_one(const Selection& history, const PredictOptions& options, Output& out);
void predict_stream(const Selection& history, const PredictOptions& options, Output& out);
void predict_allocation(const Selection& history, const PredictOptions& options, Output& out);

}  // namespace tu::profile
