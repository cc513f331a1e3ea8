#include "history.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "id_table.h"

namespace tu::profile {
namespace {

constexpr size_t kMostSamples = 3'000'000;
constexpr size_t kLongestCommand = 120;

int64_t micros_or_unknown(const std::optional<Micros>& time) { return time ? time->count() : kUnknown; }

template <class Pool>
Slice slice_for(const Pool& pool, size_t count) {
  if (pool.size() + count > kMostItems)
    throw data_error("more records than the limit allows; select some with --run or --since");
  return {static_cast<uint32_t>(pool.size()), static_cast<uint32_t>(count)};
}

}  // namespace

History::History(std::string group_by) : group_by_(std::move(group_by)) { texts_.intern(""); }

History History::read(const Selection& selection, std::string group_by) {
  History history(std::move(group_by));
  // Growing would copy the items; room that is never touched costs nothing.
  history.items_.reserve(likely_records(selection));
  read_selection(selection, [&history](const Record& record) { history.add(record); });
  history.finish();
  return history;
}

// Neighbouring records mostly have the same run, host and kind, and comparing is quicker than hashing.
Node History::keep(std::string_view text, Node likely) { return texts_[likely] == text ? likely : texts_.intern(text); }

std::string_view History::group_of(const Record& record) const {
  if (group_by_ == "kind") return record.kind.empty() ? record.name : record.kind;
  if (group_by_ == "name") return record.name;
  if (group_by_ == "host") return record.host;
  if (group_by_ == "status") return status_name(record.status);
  const std::string* value = lookup(record.categories, group_by_);
  return value != nullptr ? std::string_view(*value) : "";
}

void History::add(const Record& record) {
  static const Item none;
  const Item& last = items_.empty() ? none : items_.back();
  const Resources& asked = record.requested;
  Item item{.id = record.id.empty() ? 0 : hash_bytes(record.id),
            .parent_id = record.parent.empty() ? 0 : hash_bytes(record.parent),
            .start = micros_or_unknown(record.start),
            .wall = micros_or_unknown(record.wall),
            .wait = micros_or_unknown(record.wait),
            .cpu = record.user || record.sys
                       ? (record.user.value_or(Micros(0)) + record.sys.value_or(Micros(0))).count()
                       : kUnknown,
            .mem = record.mem_bytes.value_or(kUnknown),
            .requested_mem = asked.mem.value_or(asked.mem_limit.value_or(kUnknown)),
            .requested_time = micros_or_unknown(asked.time),
            .name = names_.intern(record.name),
            .kind = keep(record.kind, last.kind),
            .run = keep(record.run, last.run),
            .host = keep(record.host, last.host),
            .gpus = keep(join(record.gpus, ","), last.gpus),
            .message = keep(record.error_message.empty() ? record.error_type : record.error_message, 0),
            .group = keep(group_of(record), last.group),
            .deps = slice_for(deps_, record.deps.size()),
            .events = slice_for(events_, record.events.size()),
            .cpus = std::clamp(asked.cpus.value_or(static_cast<int>(record.cpus.size())), 0, kMostRanks),
            .gpu_count = std::clamp(record.gpus.empty() ? asked.gpus.value_or(0) : static_cast<int>(record.gpus.size()),
                                    0, kMostRanks),
            .attempt = record.attempt.value_or(1),
            .rank = record.rank.value_or(-1),
            .status = record.status,
            .launched = record.status != Status::failed || !is_one_of(record.error_type, {"launch", "setup", "lease"})};
  std::string command = join(record.cmd.words, " ");
  if (command.size() > kLongestCommand) command.replace(kLongestCommand - 3, std::string::npos, "...");
  item.command = commands_.keep(command);
  for (const std::string& dep : record.deps) deps_.push_back(names_.intern(dep));
  for (const Event& event : record.events)
    events_.push_back({texts_.intern(event.name), event.start.count(), event.wall.count()});
  if (!too_many_samples_ && samples_.size() + record.samples.size() > kMostSamples) {
    too_many_samples_ = true;
    samples_ = {};
    samples_.shrink_to_fit();
  }
  if (!too_many_samples_) {
    item.samples = slice_for(samples_, record.samples.size());
    samples_.insert(samples_.end(), record.samples.begin(), record.samples.end());
  }
  slice_for(items_, 1);
  items_.push_back(item);
}

// Sorts small keys, then moves each item once, in place. Items with no start come last.
void History::sort() {
  struct Key {
    uint64_t start;
    Index index;
  };
  LargeVector<Key> keys(size());
  for (Index i = 0; i < size(); ++i) keys[i] = {static_cast<uint64_t>(items_[i].start), i};
  const auto tie_break = [this](const Item& item) {
    return std::tuple(item.start == kUnknown ? 0 : -item.wall, name(item), item.attempt, item.rank, text(item.host),
                      text(item.run), item.id, item.wall);
  };
  std::sort(keys.begin(), keys.end(), [&](const Key& a, const Key& b) {
    return a.start != b.start ? a.start < b.start : tie_break(items_[a.index]) < tie_break(items_[b.index]);
  });
  for (Index first = 0; first < size(); ++first) {
    if (keys[first].index == first) continue;
    const Item displaced = items_[first];
    Index at = first;
    for (; keys[at].index != first; at = std::exchange(keys[at].index, at)) items_[at] = items_[keys[at].index];
    items_[at] = displaced;
    keys[at].index = at;
  }
}

void History::link_parents() {
  IdTable wanted;
  for (const Item& item : items_) {
    if (item.parent_id != 0) wanted.emplace(item.parent_id, static_cast<uint32_t>(wanted.size()));
  }
  if (wanted.size() == 0) return;
  std::vector<Index> found(wanted.size(), kNone);
  for (Index i = 0; i < size(); ++i) {
    if (const uint32_t number = wanted.find(items_[i].id); number != IdTable::kAbsent) found[number] = i;
  }
  for (Item& item : items_) {
    if (item.parent_id != 0) item.parent = found[wanted.find(item.parent_id)];
  }
  // Records that claim to enclose each other would send every walk up the tree round for ever.
  std::vector<Index> walked_from(size(), kNone);
  for (Index first = 0; first < size(); ++first) {
    Index at = first;
    for (; at != kNone && walked_from[at] == kNone; at = items_[at].parent) walked_from[at] = first;
    if (at != kNone && walked_from[at] == first) items_[at].parent = kNone;
  }
}

void History::finish() {
  sort();
  link_parents();
}

}  // namespace tu::profile
