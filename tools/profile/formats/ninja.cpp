// Imports a .ninja_log. Each line has a start and an end in milliseconds since the build began, a stamp, the output's
// path, and a hash of the command or, in version 4, the command itself.
#include <algorithm>

#include "cli/program.h"
#include "formats/formats.h"
#include "formats/import_problems.h"
#include "formats/ninja_builds.h"
#include "sys/ids.h"

namespace tu::profile {
namespace {

constexpr int64_t kOldestVersion = 4;
constexpr int64_t kNewestVersion = 7;

// Since ninja 1.9 a stamp is in nanoseconds, and before that in seconds. On Windows it is in tenths of a microsecond or
// in seconds, and counts from the last day of 2000. The ranges do not overlap, so a stamp's size shows its unit.
Micros stamp_time(int64_t stamp) {
  constexpr std::chrono::seconds kWindowsEpoch(978'296'800);
  if (stamp >= 100'000'000'000'000'000) return Micros(stamp / 1000);
  if (stamp >= 1'000'000'000'000'000) return kWindowsEpoch + Micros(stamp / 10);
  if (stamp >= int64_t{1} << 33) return Micros(stamp / 1000);
  if (stamp >= 1'200'000'000) return std::chrono::seconds(stamp);
  return stamp >= 200'000'000 ? kWindowsEpoch + std::chrono::seconds(stamp) : Micros(0);
}

NinjaCommand parse_line(std::string_view text, int64_t version) {
  const auto fields = split(text, '\t');
  if (fields.size() < 5 || (fields.size() > 5 && version > kOldestVersion) || fields[3].empty())
    throw data_error("expected five fields with tabs between them, as in a .ninja_log");
  const auto milliseconds = [](std::string_view field) {
    return Micros(1000 * parse_integer(field, 0, int64_t{1} << 40));
  };
  NinjaCommand command{.start = milliseconds(fields[0]),
                       .end = milliseconds(fields[1]),
                       .stamp = stamp_time(parse_integer(fields[2], INT64_MIN, INT64_MAX)),
                       .output = std::string(fields[3]),
                       .hash = hash_bytes({fields[4].begin(), text.end()}),
                       .line = std::string(text)};
  if (command.end < command.start) throw data_error("the command ends before it starts");
  return command;
}

std::string id_of(const NinjaCommand& command) { return stable_id({"ninja", command.line}); }

std::string kind_of(std::string_view output) {
  const std::string_view name = output.substr(output.find_last_of("/\\") + 1);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? "other" : "*" + std::string(name.substr(dot));
}

void emit_builds(std::span<const NinjaCommand> log, int64_t version, const std::string& file,
                 const FormatOptions& options, const Emit& emit) {
  const NinjaBuilds found = find_builds(log, version >= 6);
  size_t undated = 0;
  const auto emit_all = [&](const NinjaCommands& commands, const std::string& run, std::optional<Micros> origin) {
    undated += origin ? 0 : commands.size();
    for (const NinjaCommand* command : commands) {
      Record record{.id = id_of(*command), .run = run, .name = command->output, .status = Status::ok};
      if (options.kind.empty()) record.kind = kind_of(command->output);
      if (origin) record.start = *origin + command->start;
      record.wall = command->end - command->start;
      emit(record);
    }
  };
  emit_all(found.of_unknown_build, "", std::nullopt);
  for (const NinjaBuild& build : found.builds)
    emit_all(build.commands, stable_id({"build", id_of(*build.commands.front())}), build.origin);
  if (found.was_rewritten) {
    cli::warn(file +
              ": ninja has rewritten it, keeping only each output's last command; import after each build to keep "
              "them all");
  }
  if (undated > 0) {
    cli::warn(sformat("{}: the start of {} is unknown, because no output of the same build has a new time", file,
                      counted(undated, "command")));
  }
}

}  // namespace

void import_ninja(TextInput& input, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(input.name());
  std::vector<NinjaCommand> log;
  int64_t version = 5;
  while (const auto line = input.next_line()) {
    const std::string_view text = trim(*line);
    if (text.starts_with(kNinjaLogMark)) {
      emit_builds(std::exchange(log, {}), version, input.name(), options, emit);
      version = to_integer(text.substr(kNinjaLogMark.size())).value_or(0);
      if (version < kOldestVersion)
        throw data_error(input.where(), sformat("logs before version {} are not read", kOldestVersion));
      if (version > kNewestVersion)
        problems.note_uncertain(input.where().line,
                                sformat("the log's version is unknown, so it is read as version {}", kNewestVersion));
    } else if (!text.empty() && text[0] != '#') {
      problems.row(input.where().line, [&] { log.push_back(parse_line(text, version)); });
    }
  }
  emit_builds(log, version, input.name(), options, emit);
  problems.report();
}

}  // namespace tu::profile
