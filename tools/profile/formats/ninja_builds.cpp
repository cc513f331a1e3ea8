// Three kinds of evidence tell a .ninja_log's builds apart:
//
// - Order. ninja appends a line as each command ends, so within a build the ends never fall and no output repeats.
// - Stamps. A build's origin, the moment when it began, lies between any command's stamp less its end and that stamp
//   less its start. A stamp is stale if it is older than its command, and then says nothing of the origin.
// - Hand-overs. A command that starts just as another ends was waiting for it, so both are of one build.
//
// Recompaction and `ninja -t restat` rewrite the log with each output's last line, in the order of a hash table, and
// later builds are appended to that. In the rewritten part only the stamps are left as evidence.
#include "formats/ninja_builds.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace tu::profile {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

bool has_stamp(const NinjaCommand& command) { return command.stamp > command.end; }
Micros earliest_origin(const NinjaCommand& command) { return command.stamp - command.end; }
Micros latest_origin(const NinjaCommand& command) { return command.stamp - command.start; }
bool is_in_whole_seconds(const NinjaCommand& command) { return command.stamp % seconds(1) == Micros(0); }

// A stamp may be too early by a tick of the kernel's clock, or on some file systems by whole seconds.
Micros slack(const NinjaCommand& command) {
  return is_in_whole_seconds(command) ? Micros(seconds(2)) : milliseconds(15);
}

bool is_stale(const NinjaCommand& command, Micros origin) { return latest_origin(command) + slack(command) < origin; }

// The range in which one build's origin lies, given the stamps of the commands that are known to be in that build.
class OriginRange {
 public:
  explicit OriginRange(bool stamps_are_starts) : stamps_are_starts_(stamps_are_starts) {}

  void add(const NinjaCommand& command) {
    if (!has_stamp(command) || is_stale(command, earliest_)) return;
    if (!is_known() || latest_ + slack(command) < earliest_origin(command)) {
      // Any stamps that were added before have turned out to be stale.
      earliest_ = earliest_origin(command);
      latest_ = latest_origin(command);
      is_exact_ = false;
      return;
    }
    // Commands of different lengths that agree on the latest origin were both stamped as they started.
    const bool agrees = abs(latest_origin(command) - latest_) < slack(command);
    is_exact_ = agrees ? is_exact_ || abs(earliest_origin(command) - earliest_) > 2 * slack(command)
                       : is_exact_ && latest_origin(command) > latest_;
    earliest_ = std::max(earliest_, earliest_origin(command));
    latest_ = std::min(latest_, latest_origin(command));
  }

  // Whether the stamp of a command that ended no later than the others allows it to be in this build.
  bool admits(const NinjaCommand& command) const {
    if (!is_known()) return true;
    if (!has_stamp(command)) return false;
    // Builds do not overlap, so a command that was stamped after this build began is part of it.
    if (command.stamp > latest_ + slack(command)) return true;
    if (is_stale(command, earliest_)) return false;
    // A build that a script starts at once begins within a tick or two of the last stamp of the build before.
    if (!is_in_whole_seconds(command) && command.stamp + milliseconds(5) < earliest_) return false;
    if (!stamps_are_starts_ || !is_stale(command, latest_)) return true;
    // Even where stamps are starts, a rule with `restat` stamps its output's time, which is mostly the command's end.
    const bool would_overlap = latest_origin(command) + command.end > latest_ + slack(command);
    const Micros distance =
        std::min(abs(earliest_origin(command) - earliest_), abs(latest_origin(command) - earliest_));
    return !is_exact_ && (would_overlap || distance < 2 * slack(command));
  }

  bool is_known() const { return latest_ != Micros::max(); }
  Micros earliest() const { return earliest_; }
  Micros latest() const { return latest_; }

 private:
  bool stamps_are_starts_;
  Micros earliest_{};
  Micros latest_ = Micros::max();
  bool is_exact_ = false;  // `latest_` is the origin itself
};

OriginRange origin_range_of(const NinjaCommands& commands, bool stamps_are_starts) {
  OriginRange range(stamps_are_starts);
  for (const NinjaCommand* command : commands) range.add(*command);
  return range;
}

// The starts and ends of the commands that are known to be in one build.
class HandOvers {
 public:
  void add(const NinjaCommand& command, bool has_fresh_stamp) {
    starts_.insert(command.start);
    if (has_fresh_stamp) ends_.insert(command.end);
  }

  // Whether a command of the build started just after `end`, with no other reason to start then.
  bool shows_one_at(Micros end) const {
    constexpr milliseconds kPause(3);
    constexpr milliseconds kBurst(10);  // ninja starts a build's first commands in a burst
    return end >= kBurst && holds_any(starts_, end, end + kPause) && !holds_any(ends_, end, end + kPause) &&
           !holds_any(starts_, end - kBurst, end - Micros(1));
  }

 private:
  static bool holds_any(const std::set<Micros>& times, Micros first, Micros last) {
    return times.lower_bound(first) != times.upper_bound(last);
  }

  std::set<Micros> starts_;
  std::set<Micros> ends_;
};

// Returns the number of lines in the last build of the log. A line with a stale stamp is in that build if an earlier
// line is, or if it handed over to a later one.
size_t length_of_last_build(std::span<const NinjaCommand> log, bool stamps_are_starts) {
  constexpr size_t kMostStaleLines = 1000;  // in a row; this bounds the cost of a log of many short builds
  OriginRange range(stamps_are_starts);
  HandOvers hand_overs;
  std::unordered_set<std::string_view> outputs;
  size_t first = log.size();
  for (size_t at = log.size(); at-- > 0 && first - at <= kMostStaleLines;) {
    const NinjaCommand& command = log[at];
    if ((at + 1 < log.size() && command.end > log[at + 1].end) || !outputs.insert(command.output).second) break;
    const bool is_admitted = range.admits(command);
    if (!is_admitted && !hand_overs.shows_one_at(command.end)) continue;
    range.add(command);
    for (; first > at; --first) hand_overs.add(log[first - 1], is_admitted && first - 1 == at);
  }
  return log.size() - first;
}

std::vector<NinjaCommands> split_by_order(std::span<const NinjaCommand> log, bool stamps_are_starts) {
  std::vector<NinjaCommands> stretches;
  for (; !log.empty(); log = log.first(log.size() - stretches.back().size())) {
    NinjaCommands& stretch = stretches.emplace_back();
    for (const NinjaCommand& command : log.last(length_of_last_build(log, stamps_are_starts)))
      stretch.push_back(&command);
  }
  std::ranges::reverse(stretches);
  return stretches;
}

bool fits_one_of(const std::set<Micros>& origins, const NinjaCommand& command) {
  const auto origin = origins.lower_bound(earliest_origin(command) - slack(command));
  return origin != origins.end() && !is_stale(command, *origin);
}

// A hash table would hardly ever put so many lines in order of their ends.
bool is_surely_as_appended(const NinjaCommands& stretch) {
  constexpr size_t kTooManyForChance = 16;
  std::set<Micros> ends;
  for (const NinjaCommand* command : stretch) ends.insert(command->end);
  return ends.size() >= kTooManyForChance;
}

// Returns how many of the first stretches were rewritten. Such a stretch seems to begin before an earlier one has
// ended, or holds a command of another build. No output repeats in the rewritten part.
size_t count_rewritten(const std::vector<NinjaCommands>& stretches, bool stamps_are_starts) {
  std::unordered_set<std::string_view> outputs;
  std::set<Micros> origins;
  Micros busy_until{};
  size_t count = 0;
  for (size_t at = 0; at < stretches.size() && !is_surely_as_appended(stretches[at]); ++at) {
    const OriginRange range = origin_range_of(stretches[at], stamps_are_starts);
    bool is_rewritten = false;
    for (const NinjaCommand* command : stretches[at]) {
      if (!outputs.insert(command->output).second) return count;
      if (!has_stamp(*command)) {
        is_rewritten = is_rewritten || stamps_are_starts;
      } else if (is_stale(*command, range.earliest())) {
        is_rewritten = is_rewritten || stamps_are_starts || fits_one_of(origins, *command);
      } else {
        is_rewritten = is_rewritten || range.latest() + slack(*command) < busy_until;
      }
    }
    if (is_rewritten) count = at + 1;
    if (!range.is_known()) continue;
    origins.insert(range.earliest());
    busy_until = std::max(busy_until, range.earliest() + stretches[at].back()->end);
  }
  return count;
}

std::vector<NinjaCommands> split_by_stamps(NinjaCommands commands, bool stamps_are_starts) {
  std::ranges::stable_sort(commands, std::greater(), &NinjaCommand::stamp);
  std::vector<NinjaCommands> builds;
  OriginRange range(stamps_are_starts);
  for (const NinjaCommand* command : commands) {
    if (builds.empty() || !range.admits(*command)) {
      builds.emplace_back();
      range = OriginRange(stamps_are_starts);
    }
    builds.back().push_back(command);
    range.add(*command);
  }
  std::ranges::reverse(builds);
  for (NinjaCommands& build : builds)
    std::ranges::sort(build, {}, [](const NinjaCommand* command) { return std::pair(command->end, command); });
  return builds;
}

// A command has a line for each of its outputs.
NinjaCommands once_each(NinjaCommands commands) {
  std::set<std::tuple<Micros, Micros, uint64_t>> seen;
  std::erase_if(commands, [&seen](const NinjaCommand* command) {
    return !seen.emplace(command->end, command->start, command->hash).second;
  });
  return commands;
}

// The origin is unknown if the stamps would put it before `previous_end`, since they must then all be stale.
std::optional<Micros> origin_of(const NinjaCommands& commands, bool stamps_are_starts, Micros previous_end) {
  const OriginRange range = origin_range_of(commands, stamps_are_starts);
  if (!range.is_known() || range.latest() + slack(*commands.back()) < previous_end) return std::nullopt;
  return stamps_are_starts ? std::max(range.earliest(), range.latest()) : range.earliest();
}

// A stretch with only stale stamps is the start of the next stretch's build, if the order of their lines allows that.
std::vector<NinjaBuild> join_undated_stretches(const std::vector<NinjaBuild>& stretches) {
  std::vector<NinjaBuild> builds;  // These and their commands are collected in reverse.
  std::set<std::string_view> outputs;
  for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
    const NinjaCommands& commands = stretch->commands;
    const auto repeats = [&outputs](const NinjaCommand* command) { return outputs.contains(command->output); };
    if (stretch->origin || builds.empty() || commands.back()->end > builds.back().commands.back()->end ||
        std::ranges::any_of(commands, repeats)) {
      builds.push_back({stretch->origin});
      outputs.clear();
    }
    builds.back().commands.insert(builds.back().commands.end(), commands.rbegin(), commands.rend());
    for (const NinjaCommand* command : commands) outputs.insert(command->output);
  }
  std::ranges::reverse(builds);
  for (NinjaBuild& build : builds) std::ranges::reverse(build.commands);
  return builds;
}

}  // namespace

NinjaBuilds find_builds(std::span<const NinjaCommand> log, bool stamps_are_starts) {
  std::vector<NinjaCommands> stretches = split_by_order(log, stamps_are_starts);
  const size_t rewritten = count_rewritten(stretches, stamps_are_starts);
  NinjaBuilds found{.was_rewritten = rewritten > 0};
  NinjaCommands stamped;
  for (const NinjaCommands& stretch : std::span(stretches).first(rewritten)) {
    for (const NinjaCommand* command : stretch)
      (has_stamp(*command) ? stamped : found.of_unknown_build).push_back(command);
  }
  found.of_unknown_build = once_each(std::move(found.of_unknown_build));
  Micros previous_end{};
  const auto dated = [&](NinjaCommands& commands, Micros not_before) {
    const auto origin = origin_of(commands, stamps_are_starts, not_before);
    if (origin) previous_end = origin_range_of(commands, stamps_are_starts).earliest() + commands.back()->end;
    return NinjaBuild{origin, std::move(commands)};
  };
  for (NinjaCommands& build : split_by_stamps(std::move(stamped), stamps_are_starts))
    found.builds.push_back(dated(build, Micros(0)));
  std::vector<NinjaBuild> appended;
  for (NinjaCommands& stretch : std::span(stretches).subspan(rewritten))
    appended.push_back(dated(stretch, previous_end));
  for (NinjaBuild& build : join_undated_stretches(appended)) found.builds.push_back(std::move(build));
  for (NinjaBuild& build : found.builds) build.commands = once_each(std::move(build.commands));
  return found;
}

}  // namespace tu::profile
