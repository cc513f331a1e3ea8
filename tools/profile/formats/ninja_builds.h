// Works out which commands of a .ninja_log ran in one build, since the log does not mark its builds.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu::profile {

struct NinjaCommand {
  Micros start;  // The start and the end count from the beginning of the command's build.
  Micros end;
  // The stamp counts from the epoch. It is the time of the output or, from version 6 of the log, usually the moment
  // when the command started. It is older for an output that the command left alone, and 0 for an absent output.
  Micros stamp;
  std::string output;
  uint64_t hash;  // of the command line
  std::string line;
};
using NinjaCommands = std::vector<const NinjaCommand*>;

struct NinjaBuild {
  std::optional<Micros> origin;  // when the build began, if a stamp shows it
  NinjaCommands commands;        // in order of end; a command with several outputs is here once
};

struct NinjaBuilds {
  std::vector<NinjaBuild> builds;
  NinjaCommands of_unknown_build;  // These have neither a stamp nor a meaningful place in the log.
  bool was_rewritten = false;
};

NinjaBuilds find_builds(std::span<const NinjaCommand> log, bool stamps_are_starts);

}  // namespace tu::profile
