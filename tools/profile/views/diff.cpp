#include "views/diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/change.h"
#include "terminal/columns.h"

namespace tu::profile {
namespace {

// Differences smaller than these are the machine's noise.
constexpr double kLeastTime = 20'000;
constexpr double kLeastMemory = kMiB;

struct Side {
  std::set<std::string> names;
  size_t failures = 0;
  Measured times;  // of successes
  Measured memories;
};

struct KindChange {
  std::string kind;
  std::array<Side, 2> sides;
  std::optional<Change> time;
  std::optional<Change> memory;
  std::array<Strings, 2> only_on;  // the tasks that went, and those that came

  double size() const {
    const bool has_the_same_tasks = only_on[0].empty() && only_on[1].empty();
    double largest = sides[0].failures != sides[1].failures ? 0.1 : has_the_same_tasks ? 0 : 0.01;
    for (const auto& change : {time, memory}) {
      if (change && !change->is_noise) largest = std::max(largest, std::abs(std::log1p(change->growth())));
    }
    return largest;
  }
};

// Collects the tasks of one side of the comparison, of all kinds together.
struct Tasks {
  std::set<std::string> names;
  std::set<std::string> successes;
  std::set<std::string> prerequisites;
  bool is_partial = false;
  std::optional<Micros> start;

  void add(const Record& record) {
    names.insert(record.name);
    if (counts_as_success(record.status)) successes.insert(record.name);
    prerequisites.insert(record.deps.begin(), record.deps.end());
    is_partial = is_partial || record.partial == true;
    if (record.start) start = std::min(start.value_or(Micros::max()), *record.start);
  }

  // A log has no record of the tasks that a run found up to date. Earlier releases did not mark a resumed run, which
  // then shows only by repeating some of the other's tasks and none of its successes.
  bool may_have_left_some_out(const Tasks& other) const {
    const auto has = [this](const std::string& name) { return names.contains(name); };
    return is_partial || (std::ranges::any_of(other.names, has) && std::ranges::none_of(other.successes, has));
  }
};

// Returns the names that had succeeded, in the same log, before the run began.
std::set<std::string> done_before(const Selection& selection, const Tasks& run) {
  std::set<std::string> names;
  if (!run.start) return names;
  read_unfiltered(selection, [&](const Record& record) {
    if (counts_as_success(record.status) && record.start.value_or(record.noted.value_or(Micros::max())) < run.start)
      names.insert(record.name);
  });
  return names;
}

void find_tasks_that_came_or_went(const Selection& selection, const std::array<Tasks, 2>& tasks,
                                  std::map<std::string, KindChange>& kinds) {
  for (size_t side = 0; side < 2; ++side) {
    const Tasks& other = tasks[1 - side];
    const bool other_is_partial = selection.files.size() == 1 && other.may_have_left_some_out(tasks[side]);
    std::set<std::string> up_to_date = other_is_partial ? done_before(selection, other) : std::set<std::string>();
    if (other_is_partial && side == 0) up_to_date.insert(tasks[0].successes.begin(), tasks[0].successes.end());
    for (auto& [title, kind] : kinds) {
      for (const std::string& name : kind.sides[side].names) {
        if (!other.names.contains(name) && !other.prerequisites.contains(name) && !up_to_date.contains(name))
          kind.only_on[side].push_back(name);
      }
    }
  }
}

Selection side_of(Selection both, size_t side) {
  if (both.files.size() == 2) {
    both.files = {both.files[side]};
  } else {
    both.runs = {both.runs.at(side)};
  }
  resolve_selection(both);
  return both;
}

std::vector<KindChange> changes_in(Selection selection) {
  if (selection.files.size() == 1) {
    if (selection.runs.empty()) selection.runs = {"last~1", "last"};
    if (selection.runs.size() != 2)
      throw usage_error("diff compares two runs; with one log, give --run twice or not at all");
    const bool latest = std::exchange(selection.latest, false);
    make_rereadable(selection);
    resolve_selection(selection);
    selection.latest = latest;
  }
  std::map<std::string, KindChange> kinds;
  std::array<Tasks, 2> tasks;
  for (size_t number = 0; number < 2; ++number) {
    read_selection(side_of(selection, number), [&](const Record& record) {
      tasks[number].add(record);
      Side& side = kinds[record.kind_or_name()].sides[number];
      side.names.insert(record.name);
      if (is_failure(record.status)) ++side.failures;
      if (!counts_as_success(record.status)) return;
      if (record.wall > Micros(0)) side.times.emplace(record.name, record.wall.value_or(Micros(0)).count());
      if (record.mem_bytes > 0) side.memories.emplace(record.name, record.mem_bytes.value_or(0));
    });
  }
  find_tasks_that_came_or_went(selection, tasks, kinds);
  std::vector<std::pair<double, KindChange>> sized;
  for (auto& [name, kind] : kinds) {
    kind.kind = name;
    kind.time = compare(kind.sides[0].times, kind.sides[1].times, kLeastTime);
    kind.memory = compare(kind.sides[0].memories, kind.sides[1].memories, kLeastMemory);
    const double size = kind.size();
    sized.emplace_back(size, std::move(kind));
  }
  std::ranges::stable_sort(sized, std::greater<>(), &std::pair<double, KindChange>::first);
  std::vector<KindChange> changes;
  changes.reserve(sized.size());
  for (auto& [size, kind] : sized) changes.push_back(std::move(kind));
  return changes;
}

void write_json_line(const KindChange& kind, Output& out) {
  JsonWriter json(out.buffer());
  json.begin_object().field("kind", kind.kind);
  for (const auto& [key, unit, change] : {std::tuple("time", "us", kind.time), {"memory", "bytes", kind.memory}}) {
    if (!change) continue;
    json.key(key).begin_object().field(sformat("old_{}", unit), std::round(change->before));
    json.field(sformat("new_{}", unit), std::round(change->after)).field("change", change->growth());
    json.field("noise", change->is_noise).end_object();
  }
  json.field("old_failures", kind.sides[0].failures).field("new_failures", kind.sides[1].failures);
  json.field("added", kind.only_on[1]).field("removed", kind.only_on[0]).end_object();
  out << '\n';
}

Strings cells_of(const std::optional<Change>& change, const auto& format) {
  if (!change) return {"-", "-"};
  return {format(std::llround(change->after)), change->is_noise ? "same" : sformat("{:+.0f}%", 100 * change->growth())};
}

void write_text(const std::vector<KindChange>& kinds, bool is_one_log, Output& out) {
  std::vector<std::string_view> names;
  names.reserve(kinds.size());
  for (const KindChange& kind : kinds) names.push_back(kind.kind);
  const size_t prefix = prefix_to_leave_out(names).size();
  std::vector<Strings> rows{{"kind", "time", "change", "memory", "change", "failed"}};
  std::array<Strings, 2> only_on;
  for (const KindChange& kind : kinds) {
    const auto [before, after] = std::pair(kind.sides[0].failures, kind.sides[1].failures);
    rows.push_back(Strings{(prefix > 0 ? "~" : "") + kind.kind.substr(prefix)} + cells_of(kind.time, time_cell) +
                   cells_of(kind.memory, size_cell) +
                   Strings{before == after ? std::to_string(after) : sformat("{} -> {}", before, after)});
    for (size_t side = 0; side < 2; ++side) only_on[side] = std::move(only_on[side]) + kind.only_on[side];
  }
  write_table(rows, out);
  for (size_t side = 0; side < 2; ++side) {
    constexpr size_t kMostNames = 10;
    const std::span<const std::string> all = only_on[side];
    if (all.empty()) continue;
    const auto words =
        is_one_log ? std::array{"ran only the first time", "ran only the second time"} : std::array{"went", "came"};
    write_wrapped(sformat("{} {}: ", all.size(), words[side]),
                  join(all.first(std::min(all.size(), kMostNames)), ", ") + (all.size() > kMostNames ? ", ..." : ""),
                  out);
  }
}

}  // namespace

bool write_diff(const Selection& selection, std::optional<double> fail_above, bool json, Output& out) {
  const std::vector<KindChange> kinds = changes_in(selection);
  if (!json) write_text(kinds, selection.files.size() == 1, out);
  bool has_grown = false;
  for (const KindChange& kind : kinds) {
    if (json) write_json_line(kind, out);
    for (const auto& change : {kind.time, kind.memory})
      has_grown = has_grown || (fail_above && change && !change->is_noise && change->growth() > *fail_above);
  }
  return has_grown;
}

}  // namespace tu::profile
