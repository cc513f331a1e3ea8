#include "analysis/runs.h"

#include <algorithm>
#include <unordered_map>

namespace tu::profile {
namespace {

// The path finder copies these fields out of each item, because the small copies stay in the cache.
struct Place {
  Node run;
  Index parent;
  bool is_nested;  // A parent in another run does not enclose the item.

  Index encloser() const { return is_nested ? parent : kNone; }
};

class PathFinder {
 public:
  PathFinder(const History& history, const Links& links)
      : history_(history),
        places_(history.size()),
        own_(history.size()),
        finish_(history.size(), 0),
        previous_(history.size(), kNone) {
    for (Index index = 0; index < history.size(); ++index) {
      const Item& item = history[index];
      places_[index] = {item.run, item.parent, item.parent != kNone && history[item.parent].run == item.run};
      own_[index] = item.duration();
    }
    take_off_nested_times();
    const Adjacency successors(history.size(), waits_within_runs(links));
    for (const Index index : topological_order(successors)) {
      const Index inner = last_inside(index);
      finish_[index] = capped_sum(capped_sum(finish_of(previous_[index]), own_[index]), finish_of(inner));
      for (const Index next : successors[index]) {
        Index& best = next == encloser(index) ? last_inside_.try_emplace(next, kNone).first->second : previous_[next];
        if (best == kNone || finish_[index] >= finish_[best]) best = index;
      }
    }
  }

  Index encloser(Index index) const { return places_[index].encloser(); }
  int64_t own_time(Index index) const { return own_[index]; }

  void trace_back(Run& run) const {
    Index last = kNone;
    for (const Index index : run.outermost) {
      if (last == kNone || finish_[index] >= finish_[last]) last = index;
    }
    run.critical_time = finish_of(last);
    // The path is built backwards: an item's nested items, then the item, and then what it waited for.
    for (std::vector<std::pair<Index, bool>> open{{last, false}}; !open.empty();) {
      const auto [index, contents_done] = open.back();
      open.pop_back();
      if (index == kNone) continue;
      if (contents_done) {
        if (history_[index].wall != kUnknown) run.critical_path.push_back({index, own_[index]});
        open.emplace_back(previous_[index], false);
      } else {
        open.emplace_back(index, true);
        open.emplace_back(last_inside(index), false);
      }
    }
    std::reverse(run.critical_path.begin(), run.critical_path.end());
  }

 private:
  int64_t finish_of(Index index) const { return index == kNone ? 0 : finish_[index]; }
  Index last_inside(Index index) const {
    const auto found = last_inside_.find(index);
    return found == last_inside_.end() ? kNone : found->second;
  }

  Edges waits_within_runs(const Links& links) const {
    Edges waits;
    waits.reserve(links.waits.size());
    for (const Edge& edge : links.waits) {
      const Place& from = places_[edge.from];
      const Place& to = places_[edge.to];
      if (from.run == to.run && from.parent == to.parent) waits.push_back(edge);
    }
    // A nested item comes before its parent, as if the parent waited for it.
    for (Index index = 0; index < history_.size(); ++index) {
      if (encloser(index) != kNone) waits.push_back({index, encloser(index)});
    }
    return waits;
  }

  void take_off_nested_times() {
    std::unordered_map<Index, int64_t> covered_until;
    for (Index index = 0; index < history_.size(); ++index) {
      const Index parent = encloser(index);
      if (parent == kNone) continue;
      const Item& item = history_[index];
      int64_t covered = item.duration();
      if (item.has_times()) {
        int64_t& until = covered_until[parent];
        covered = std::max<int64_t>(0, item.end() - std::max(until, item.start));
        until = std::max(until, item.end());
      }
      own_[parent] = std::max<int64_t>(0, own_[parent] - covered);
    }
  }

  const History& history_;
  LargeVector<Place> places_;
  LargeVector<int64_t> own_;
  LargeVector<int64_t> finish_;
  Nodes previous_;
  std::unordered_map<Index, Index> last_inside_;
};

// Says for each run's id whether that run is a single command, and one of several such. Those are pooled as one run.
std::vector<bool> lone_commands(const History& history, const PathFinder& finder) {
  std::vector<std::optional<uint32_t>> tasks(history.text_count());
  for (Index index = 0; index < history.size(); ++index) {
    const Item& item = history[index];
    const bool is_task = finder.encloser(index) == kNone && item.attempt <= 1;
    tasks[item.run] = tasks[item.run].value_or(0) + (is_task ? 1 : 0);
  }
  std::vector<bool> lone(tasks.size());
  for (Node run = 0; run < tasks.size(); ++run) lone[run] = tasks[run].value_or(2) <= 1;
  if (std::ranges::count(lone, true) == 1) lone.assign(lone.size(), false);
  return lone;
}

}  // namespace

std::vector<Run> find_runs(const History& history, const Links& links) {
  const PathFinder finder(history, links);
  const std::vector<bool> lone = lone_commands(history, finder);
  const auto pooled = static_cast<size_t>(std::ranges::count(lone, true));
  std::vector<Run> runs;
  std::vector<Index> positions(history.text_count(), kNone);
  for (Index index = 0; index < history.size(); ++index) {
    const Item& item = history[index];
    const Node id = lone[item.run] ? 0 : item.run;
    if (positions[id] == kNone) {
      positions[id] = static_cast<Index>(runs.size());
      runs.push_back({.id = id, .separate = id == 0 ? pooled : 0});
    }
    Run& run = runs[positions[id]];
    run.work = capped_sum(run.work, finder.own_time(index));
    if (finder.encloser(index) == kNone) {
      run.outermost.push_back(index);
    } else {
      ++run.nested;
    }
    run.knows_dependencies =
        run.knows_dependencies || item.deps.count > 0 || (item.is_from_run_task && run.separate == 0);
    if (!item.has_times()) continue;
    if (run.start == kUnknown) run.start = item.start;
    if (history.joins_runs() && run.end != kUnknown) run.pauses += std::max<int64_t>(item.start - run.end, 0);
    run.end = std::max(run.end, item.end());
  }
  for (Run& run : runs) {
    if (run.knows_dependencies) finder.trace_back(run);
  }
  return runs;
}

}  // namespace tu::profile
