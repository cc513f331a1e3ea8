// What --stats shows.
#pragma once

#include <string>

#include "algorithms/engine.h"
#include "text/text.h"
#include "text/units.h"

namespace tu::tsort {

class Stats {
 public:
  // Ends a phase, which began when the last one ended.
  void lap(std::string_view phase) {
    const auto now = Clock::now();
    phases_ += sformat("\n  {:<10}{:9.1f} ms", phase, seconds(micros(now - last_)) * 1e3);
    last_ = now;
  }

  std::string text(size_t nodes, size_t edges, size_t levels, const Engine& engine) const {
    return sformat("{} nodes, {} edges, {} levels, {} threads{}\n  levels by engine: graphblas {}, queue {}", nodes,
                   edges, levels, engine.threads(), phases_, engine.graphblas_steps(), engine.queue_steps());
  }

 private:
  Clock::time_point last_ = Clock::now();
  std::string phases_;
};

}  // namespace tu::tsort
