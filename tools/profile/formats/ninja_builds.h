// Which of a .ninja_log's commands were one build. The log does not say.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu::profile {

struct NinjaCommand {
  Micros start;  // these two since its build began
  Micros end;
  // Some moment of the command, since the epoch: when it wrote its output or, from version 6 of the log, started.
  // The stamp is older for an output that the command left alone, and 0 for one that does not exist.
  Micros stamp;
  std::string output;
  uint64_t hash;  // of the command line
  std::string line;
};

struct NinjaBuild {
  Micros origin{};                            // when it began, as nearly as the stamps tell; 0 if they do not
  std::vector<const NinjaCommand*> commands;  // in order of end, and once however many outputs they have
};

struct NinjaBuilds {
  std::vector<NinjaBuild> builds;
  bool was_rewritten = false;
};

NinjaBuilds find_builds(std::span<const NinjaCommand> log, bool stamps_are_starts);

}  // namespace tu::profile
