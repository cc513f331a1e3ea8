// Works out what `--run last` and --latest stand for, by a first pass over the logs.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "history/selection.h"
#include "io/source.h"
#include "record/record_reader.h"
#include "sys/ids.h"

namespace tu::profile {
namespace {

// Returns 0 for "last", 1 for "last~1", and nothing for a run's id.
std::optional<size_t> runs_back(std::string_view run) {
  if (run == "last") return 0;
  if (!run.starts_with("last~")) return std::nullopt;
  return run == "last~" ? 1 : parse_integer(run.substr(5), 0, INT32_MAX);
}

void copy_unless_rereadable(std::string& file) {
  static std::list<Fd> copies;
  struct stat info {};
  if (file != "-" && (stat(file.c_str(), &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))) return;
  const int copy = copies.emplace_back(temporary_file()).get();
  FileSource source(file);
  std::string block(256 * kKiB, '\0');
  while (const size_t got = source.read(block.data(), block.size()))
    write_all(copy, {block.data(), got}, "a temporary file");
  file = sformat("/proc/self/fd/{}", copy);
}

// Returns the ids of the runs, in order of start.
Strings runs_of(const Selection& selection) {
  std::unordered_map<std::string, std::pair<Micros, size_t>> starts;
  read_unfiltered(selection, [&starts](const Record& record) {
    if (record.run.empty()) return;
    const Micros start = record.start.value_or(record.noted.value_or(Micros::max()));
    Micros& earliest = starts.try_emplace(record.run, start, starts.size()).first->second.first;
    earliest = std::min(earliest, start);
  });
  Strings runs;
  runs.reserve(starts.size());
  for (const auto& [run, start] : starts) runs.push_back(run);
  std::ranges::sort(runs, {}, [&starts](const std::string& run) { return starts.at(run); });
  return runs;
}

void resolve_relative_runs(Selection& selection) {
  const Strings runs = runs_of(selection);
  for (std::string& run : selection.runs) {
    const auto back = runs_back(run);
    if (back >= runs.size())
      throw data_error(sformat("there is no run {}: the log has {}; profile summary lists the runs", run,
                               counted(runs.size(), "run")));
    if (back) run = runs[runs.size() - 1 - *back];
  }
}

void find_latest_attempts(Selection& selection) {
  std::unordered_map<uint64_t, LatestAttempt> latest;
  read_unfiltered(selection, [&](const Record& record) {
    if (!has_run(record) || !is_selected(selection, record)) return;
    const LatestAttempt attempt{record.start.value_or(Micros(0)), hash_bytes(record.run), record.attempt.value_or(1)};
    LatestAttempt& known = latest.try_emplace(hash_bytes(record.name), attempt).first->second;
    if (attempt.run == known.run && attempt.attempt != known.attempt && !record.run.empty()
            ? attempt.attempt > known.attempt
            : attempt.start >= known.start)
      known = attempt;
  });
  selection.latest_attempts = std::make_shared<decltype(latest)>(std::move(latest));
}

}  // namespace

void make_rereadable(Selection& selection) {
  for (std::string& file : selection.files) copy_unless_rereadable(file);
}

void read_unfiltered(const Selection& selection, const std::function<void(Record&)>& visit) {
  RecordReader reader;
  for (const std::string& file : selection.files) reader.read(file, visit);
}

void resolve_selection(Selection& selection) {
  const bool counts_back =
      std::ranges::any_of(selection.runs, [](const auto& run) { return runs_back(run).has_value(); });
  if (!counts_back && !selection.latest) return;
  make_rereadable(selection);
  if (counts_back) resolve_relative_runs(selection);
  if (selection.latest) find_latest_attempts(selection);
}

}  // namespace tu::profile
