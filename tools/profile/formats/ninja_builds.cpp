// ninja appends a line as each command ends, so a build is a stretch whose ends do not fall and whose outputs do not
// repeat. But recompaction and `ninja -t restat` rewrite the log with each output's last line, in the order of a hash
// table, and later builds are appended to that. In the rewritten part only the stamps tell the builds apart: a build
// began between a command's stamp less its end, and its stamp less its start.
#include "formats/ninja_builds.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace tu::profile {
namespace {

using Commands = std::vector<const NinjaCommand*>;
using std::chrono::milliseconds;
using std::chrono::seconds;

bool has_stamp(const NinjaCommand& command) { return command.stamp > command.end; }
Micros earliest_origin(const NinjaCommand& command) { return command.stamp - command.end; }
Micros latest_origin(const NinjaCommand& command) { return command.stamp - command.start; }

// How much too early a stamp may be: by a tick of the kernel's clock, or on some file systems by whole seconds.
Micros slack(const NinjaCommand& command) {
  return command.stamp % seconds(1) == Micros(0) ? Micros(seconds(2)) : milliseconds(15);
}

Micros origin_of(const Commands& commands) {
  Micros origin{};
  for (const NinjaCommand* command : commands) origin = std::max(origin, earliest_origin(*command));
  return origin;
}

class Stretch {
 public:
  bool continues_with(const NinjaCommand& command) const {
    if (commands_.empty()) return true;
    if (command.end < commands_.back()->end || outputs_.contains(command.output)) return false;
    const bool much_later =
        latest_ > Micros(0) && earliest_origin(command) > latest_ + std::max<Micros>(slack(command), milliseconds(500));
    // The stamps so far may all be of outputs that were left alone. A command that took over from one shows that.
    const Micros pause = command.start - commands_.back()->end;
    const bool took_over =
        !is_corroborated_ && command.start >= milliseconds(10) && pause >= Micros(0) && pause <= milliseconds(3);
    return !much_later || took_over;
  }

  void add(const NinjaCommand& command) {
    if (has_stamp(command)) {
      const bool agrees = latest_ > Micros(0) && abs(latest_origin(command) - latest_) < seconds(2) + command.end;
      is_corroborated_ = is_corroborated_ || (agrees && command.hash != commands_.back()->hash);
      latest_ = std::max(latest_, latest_origin(command));
    }
    outputs_.insert(command.output);
    commands_.push_back(&command);
  }

  Commands take() && { return std::move(commands_); }

 private:
  Commands commands_;
  std::unordered_set<std::string_view> outputs_;
  Micros latest_{};
  bool is_corroborated_ = false;
};

std::vector<Commands> split_by_order(std::span<const NinjaCommand> log) {
  std::vector<Commands> stretches;
  Stretch stretch;
  for (const NinjaCommand& command : log) {
    if (!stretch.continues_with(command)) stretches.push_back(std::exchange(stretch, {}).take());
    stretch.add(command);
  }
  if (!log.empty()) stretches.push_back(std::move(stretch).take());
  return stretches;
}

// Whether its stamp puts it, to the tick, in a build that began at one of `origins`.
bool is_of_build_among(const std::set<Micros>& origins, const NinjaCommand& command) {
  const auto origin = origins.lower_bound(earliest_origin(command) - slack(command));
  return has_stamp(command) && origin != origins.end() && *origin <= latest_origin(command) + slack(command);
}

// How many stretches were rewritten: up to the last that began before an earlier one had ended, or that holds an
// earlier one's command, and no further than the first output that repeats.
size_t count_rewritten(const std::vector<Commands>& stretches) {
  std::unordered_set<std::string_view> outputs;
  std::set<Micros> origins;
  Micros busy_until{};
  size_t count = 0;
  for (size_t at = 0; at < stretches.size(); ++at) {
    const Commands& commands = stretches[at];
    const NinjaCommand& newest =
        **std::ranges::max_element(commands, {}, [](const NinjaCommand* command) { return earliest_origin(*command); });
    const Micros origin = earliest_origin(newest);
    for (const NinjaCommand* command : commands) {
      if (!outputs.insert(command->output).second) return count;
      const bool began_too_soon = has_stamp(newest) && latest_origin(newest) + slack(newest) < busy_until;
      if (began_too_soon || (command->stamp < origin && is_of_build_among(origins, *command))) count = at + 1;
    }
    if (!has_stamp(newest)) continue;
    origins.insert(origin);
    busy_until = std::max(busy_until, origin + commands.back()->end);
  }
  return count;
}

// From the newest back. Builds do not overlap, so a command stamped after one began is part of it.
std::vector<Commands> split_by_stamps(Commands commands, bool stamps_are_starts) {
  const auto unstamped = std::stable_partition(commands.begin(), commands.end(),
                                               [](const NinjaCommand* command) { return has_stamp(*command); });
  std::ranges::stable_sort(commands.begin(), unstamped, std::greater(), &NinjaCommand::stamp);
  std::vector<Commands> builds;
  Micros earliest{};
  Micros latest{};
  for (const NinjaCommand* command : std::span(commands.begin(), unstamped)) {
    const Micros stamp = command->stamp + slack(*command);
    // Where stamps are starts, a long command seems to allow a much earlier origin than it does.
    const Micros distance =
        std::min(abs(earliest_origin(*command) - earliest), abs(latest_origin(*command) - earliest));
    const bool belongs = stamp >= latest || (stamp >= earliest && (!stamps_are_starts || distance < milliseconds(250)));
    if (builds.empty() || !belongs) {
      builds.emplace_back();
      earliest = Micros::min();
      latest = Micros::max();
    }
    builds.back().push_back(command);
    earliest = std::max(earliest, earliest_origin(*command));
    latest = std::min(latest, latest_origin(*command));
  }
  Commands& largest = *std::ranges::max_element(builds, {}, [](const Commands& build) { return build.size(); });
  largest.insert(largest.end(), unstamped, commands.end());
  std::ranges::reverse(builds);
  for (Commands& build : builds)
    std::ranges::sort(build, {}, [](const NinjaCommand* command) { return std::pair(command->end, command); });
  return builds;
}

Commands once_each(Commands commands) {
  std::set<std::tuple<Micros, Micros, uint64_t>> seen;
  std::erase_if(commands, [&seen](const NinjaCommand* command) {
    return !seen.emplace(command->end, command->start, command->hash).second;
  });
  return commands;
}

NinjaBuild build_of(Commands commands, bool stamps_are_starts) {
  Micros origin = origin_of(commands);
  if (stamps_are_starts && origin > Micros(0)) {
    Micros exact = Micros::max();
    for (const NinjaCommand* command : commands) {
      if (latest_origin(*command) + slack(*command) >= origin) exact = std::min(exact, latest_origin(*command));
    }
    origin = std::max(origin, exact);
  }
  return {origin, once_each(std::move(commands))};
}

}  // namespace

NinjaBuilds find_builds(std::span<const NinjaCommand> log, bool stamps_are_starts) {
  std::vector<Commands> stretches = split_by_order(log);
  const size_t rewritten = count_rewritten(stretches);
  NinjaBuilds found{.was_rewritten = rewritten > 0};
  if (rewritten > 0) {
    Commands mixed;
    for (size_t at = 0; at < rewritten; ++at) mixed.insert(mixed.end(), stretches[at].begin(), stretches[at].end());
    for (Commands& commands : split_by_stamps(std::move(mixed), stamps_are_starts))
      found.builds.push_back(build_of(std::move(commands), stamps_are_starts));
  }
  for (size_t at = rewritten; at < stretches.size(); ++at)
    found.builds.push_back(build_of(std::move(stretches[at]), stamps_are_starts));
  return found;
}

}  // namespace tu::profile
