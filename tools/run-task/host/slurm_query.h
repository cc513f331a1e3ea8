// Prepares a call to a program that asks Slurm a question or cancels a job.
#pragma once

#include <unistd.h>

#include "process/launch.h"

namespace tu::run {

// The user's SQUEUE_FORMAT and the like would change the answers. An empty `cluster` is our own.
inline Launch slurm_query(const std::string& cluster, Strings argv) {
  if (!cluster.empty()) argv.insert(argv.begin() + 1, "--clusters=" + cluster);
  Launch request{.argv = std::move(argv)};
  request.environment.unset("SLURM_CLUSTERS");
  request.environment.set("SLURM_TIME_FORMAT", "%s");
  request.environment.set("SLURM_BITSTR_LEN", "0");  // By default a long list of an array's jobs is cut short.
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    if (is_one_of(split(name, '_').front(), {"SQUEUE", "SACCT", "SCANCEL", "SCONTROL"}))
      request.environment.unset(name);
  }
  return request;
}

}  // namespace tu::run
