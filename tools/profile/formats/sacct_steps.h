// Works out what a job used from the rows of its steps.
#pragma once

#include "formats/sacct_table.h"
#include "record/record.h"

namespace tu::profile {

class SacctSteps {
 public:
  void add(const SacctFields& step);
  // Adds the steps' figures to a record that has been read from the job's own row.
  void complete(Record& record) const;
  // Describes a step that was killed, preferring one that ran out of memory. It is empty if no step was killed.
  const std::string& kill() const { return kill_; }

 private:
  struct MemoryUse {
    std::string nodes;
    std::optional<Micros> start;
    std::optional<Micros> end;
    int64_t mem;  // on one node
  };

  // Slurm adds up a task's GPUs, and writes 0 where it could not measure.
  struct GpuUse {
    int64_t mem;      // of the largest task
    int64_t percent;  // of all the tasks
    int tasks;
    std::optional<Micros> elapsed;
  };

  void note_ending(const SacctFields& step, bool is_numbered);
  void add_gpu_use(const SacctFields& step, int tasks);
  void complete_gpu_use(Record& record) const;
  static int64_t peak_of(const std::vector<const MemoryUse*>& steps);
  int64_t memory_needed() const;

  std::optional<MemoryUse> script_;
  std::vector<MemoryUse> steps_;
  std::vector<GpuUse> gpu_steps_;
  std::optional<int64_t> read_bytes_;
  std::optional<int64_t> write_bytes_;
  int most_tasks_ = 0;
  std::string kill_;
  int steps_out_of_memory_ = 0;
};

}  // namespace tu::profile
