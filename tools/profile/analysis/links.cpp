#include "analysis/links.h"

#include <algorithm>
#include <numeric>

namespace tu::profile {
namespace {

// Lists the items of each name in order of start. If `scoped`, items of different runs or parents are listed apart.
class NameIndex {
 public:
  NameIndex(const History& history, bool scoped)
      : history_(history), scoped_(scoped), ends_(history.names().size(), 0), entries_(history.size()) {
    for (const Item& item : history.items()) ++ends_[item.name];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
    for (Index i = 0; i < history.size(); ++i) entries_[ends_[history[i].name]++] = {scope_of(history[i]), i, i};
    for (Node name = 0; name < ends_.size(); ++name) {
      const auto first = entries_.begin() + (name == 0 ? 0 : ends_[name - 1]);
      const auto last = entries_.begin() + ends_[name];
      if (last - first < 2) continue;
      std::sort(first, last);
      for (auto entry = first + 1; entry < last; ++entry) {
        const Index before = entry[-1].last_to_end;
        const bool ends_later = history[before].end() > history[entry->item].end();
        if (entry[-1].scope == entry->scope && ends_later) entry->last_to_end = before;
      }
    }
  }

  // Returns the last to end of the items called `name` that come before `item`. If there is none, `or_first` accepts
  // the first that comes after it, because clocks differ between hosts and some records have no time.
  Index before(Node name, Index item, bool or_first) const {
    const auto first = entries_.begin() + (name == 0 ? 0 : ends_[name - 1]);
    const auto last = entries_.begin() + ends_[name];
    const Entry probe{scope_of(history_[item]), item, item};
    const auto next = std::lower_bound(first, last, probe);
    if (next != first && next[-1].scope == probe.scope) return next[-1].last_to_end;
    return or_first && next != last && next->scope == probe.scope && next->item != item ? next->item : kNone;
  }

  template <class Visit>
  void each_succession(const Visit& visit) const {
    for (Node name = 0; name < ends_.size(); ++name) {
      for (size_t i = (name == 0 ? 0 : ends_[name - 1]) + 1; i < ends_[name]; ++i) {
        if (entries_[i - 1].scope == entries_[i].scope)
          visit(entries_[i - 1].item, entries_[i - 1].last_to_end, entries_[i].item);
      }
    }
  }

 private:
  struct Entry {
    uint64_t scope;
    Index item;
    Index last_to_end;  // of this entry and those before it in its scope
    bool operator<(const Entry& other) const { return scope != other.scope ? scope < other.scope : item < other.item; }
  };

  uint64_t scope_of(const Item& item) const { return scoped_ ? item.parent_id * 31 + item.run : 0; }

  const History& history_;
  bool scoped_;
  LargeVector<uint32_t> ends_;
  LargeVector<Entry> entries_;
};

}  // namespace

Links link_items(const History& history) {
  Links links;
  const NameIndex in_scope(history, true);
  std::optional<NameIndex> anywhere;

  Nodes previous(history.size(), kNone);
  in_scope.each_succession([&](Index neighbour, Index last_to_end, Index index) {
    const Item& item = history[index];
    const Item& earlier = history[last_to_end];
    previous[index] = neighbour;
    // Commands that were wrapped one by one share their kind as a name, but did not wait for each other.
    const bool next_line = item.has_times() && item.start >= earlier.end() && item.rank == earlier.rank &&
                           history.name(item) != history.text(item.kind);
    if (item.attempt > earlier.attempt || next_line) links.waits.push_back({last_to_end, index});
  });

  Nodes sources;
  for (Index index = 0; index < history.size(); ++index) {
    sources.clear();
    for (const Node dep : history.deps(history[index])) {
      Index source = in_scope.before(dep, index, true);
      if (source == kNone && history[index].has_times()) {
        if (!anywhere) anywhere.emplace(history, false);
        source = anywhere->before(dep, index, false);
        if (source != kNone && history[source].end() > history[index].start) continue;
      }
      if (source != kNone) sources.push_back(source);
    }
    std::sort(sources.begin(), sources.end());
    sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
    for (const Index source : sources) {
      links.waits.push_back({source, index});
      if (previous[index] == kNone || (source > previous[index] && source < index))
        links.arrows.push_back({source, index});
    }
  }
  return links;
}

}  // namespace tu::profile
