#include "views/diff.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "change.h"
#include "views/columns.h"

namespace tu::profile {
namespace {

// Smaller differences are the machine's.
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

  // Those on one side and not on the other.
  Strings only_on(size_t side) const {
    Strings names;
    std::ranges::set_difference(sides[side].names, sides[1 - side].names, std::back_inserter(names));
    return names;
  }

  double size() const {
    double largest = sides[0].failures != sides[1].failures ? 0.1 : sides[0].names != sides[1].names ? 0.01 : 0;
    for (const auto& change : {time, memory}) {
      if (change && !change->is_noise) largest = std::max(largest, std::abs(std::log1p(change->growth())));
    }
    return largest;
  }
};

Selection side_of(Selection both, size_t side) {
  if (both.files.size() == 2) {
    both.files = {both.files[side]};
  } else {
    both.runs = {both.runs.at(side)};
  }
  settle(both);
  return both;
}

std::vector<KindChange> changes_in(Selection selection) {
  if (selection.files.size() == 1) {
    if (selection.runs.empty()) selection.runs = {"last~1", "last"};
    if (selection.runs.size() != 2) throw usage_error("with one log, give --run twice or not at all");
    const bool latest = std::exchange(selection.latest, false);
    settle(selection);
    selection.latest = latest;
  }
  std::map<std::string, KindChange> kinds;
  for (size_t number = 0; number < 2; ++number) {
    read_selection(side_of(selection, number), [&](const Record& record) {
      Side& side = kinds[record.kind_or_name()].sides[number];
      side.names.insert(record.name);
      if (is_failure(record.status)) ++side.failures;
      if (!counts_as_success(record.status)) return;
      if (record.wall > Micros(0)) side.times.emplace(record.name, record.wall.value_or(Micros(0)).count());
      if (record.mem_bytes > 0) side.memories.emplace(record.name, record.mem_bytes.value_or(0));
    });
  }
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
  json.field("added", kind.only_on(1)).field("removed", kind.only_on(0)).end_object();
  out << '\n';
}

Strings cells_of(const std::optional<Change>& change, const auto& format) {
  if (!change) return {"-", "-"};
  return {format(std::llround(change->after)), change->is_noise ? "same" : sformat("{:+.0f}%", 100 * change->growth())};
}

void write_for_people(const std::vector<KindChange>& kinds, bool is_one_log, Output& out) {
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
    for (size_t side = 0; side < 2; ++side) only_on[side] = std::move(only_on[side]) + kind.only_on(side);
  }
  write_table(rows, out);
  for (size_t side = 0; side < 2; ++side) {
    constexpr size_t kMostNames = 10;
    const std::span<const std::string> all = only_on[side];
    if (all.empty()) continue;
    // A resumed run has no record of what was up to date.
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
  if (!json) write_for_people(kinds, selection.files.size() == 1, out);
  bool has_grown = false;
  for (const KindChange& kind : kinds) {
    if (json) write_json_line(kind, out);
    for (const auto& change : {kind.time, kind.memory})
      has_grown = has_grown || (fail_above && change && !change->is_noise && change->growth() > *fail_above);
  }
  return has_grown;
}

}  // namespace tu::profile
