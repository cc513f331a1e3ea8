// Compares what an observed task used with the disk. The judge treats each difference like a change in a named file.
#pragma once

#include "resume/facts.h"

namespace tu::run {

// `own` has the task's outputs and redirections.
std::vector<FileFact> compare_observed(const Task& task, const Observation& then, const Files& own,
                                       const Surroundings& around, const Settings& settings,
                                       Fingerprinter& fingerprinter, FileHistory& files);

}  // namespace tu::run
