#include "history/history.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "error/error.h"
#include "history/id_table.h"
#include "record/record_reader.h"
#include "schedule/shortage.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kLongestCommand = 120;

int64_t micros_or_unknown(const std::optional<Micros>& time) { return time ? time->count() : kUnknown; }

template <class Pool>
Slice slice_for(const Pool& pool, size_t count) {
  if (pool.size() + count > kMostItems)
    throw data_error("more records than the limit allows; select some with --run or --since");
  return {static_cast<uint32_t>(pool.size()), static_cast<uint32_t>(count)};
}

Details details_of(const Record& record) {
  Details details{record.cmd.empty() ? "" : record.cmd.text(), record.slurm_id, record.stdout_path, record.stderr_path,
                  record.categories};
  for (const auto& [key, number] : record.numerics) details.parameters.emplace_back(key, sformat("{}", number));
  for (const auto& [key, finding] : record.results) details.results.emplace_back(key, text_of(finding));
  return details;
}

uint8_t shortage_called(std::string_view name) {
  const auto* found = name.empty() ? kShortageNames.end() : std::ranges::find(kShortageNames, name);
  return found == kShortageNames.end() ? 0 : 1 << (found - kShortageNames.begin());
}

}  // namespace

History::History(std::string group_by, KeepDetails keep) : group_by_(std::move(group_by)), keep_details_(keep) {
  texts_.intern("");
}

History History::read(const Selection& selection, std::string group_by, KeepDetails keep) {
  History history(std::move(group_by), keep);
  if (selection.latest) history.join_runs();
  // Growing would copy the items, while reserved memory that is never touched costs nothing.
  history.items_.reserve(likely_records(selection));
  const auto add = [&history](const Record& record) { history.add(record); };
  const auto preview = [&history](const Record& record) { history.names_.prefetch_slot(record.name); };
  read_selection(selection, add, preview);
  history.finish();
  return history;
}

// Neighbouring records mostly have the same run, host and kind, and comparing is quicker than hashing.
Node History::intern_text(std::string_view text, Node likely) {
  return texts_[likely] == text ? likely : texts_.intern(text);
}

std::string_view History::group_of(const Record& record) {
  if (group_by_ == "kind") return record.kind_or_name();
  if (group_by_ == "name") return record.name;
  if (group_by_ == "host") return record.host;
  if (group_by_ == "status") return status_name(record.status);
  if (const std::string* value = lookup(record.categories, group_by_)) return *value;
  if (const double* number = lookup(record.numerics, group_by_)) return group_value_ = sformat("{}", *number);
  if (const Finding* finding = lookup(record.results, group_by_)) return group_value_ = text_of(*finding);
  return "";
}

std::string_view History::keep_command(const Strings& words) {
  command_.clear();
  for (const std::string& word : words) {
    if (&word != words.data()) command_ += ' ';
    command_ += word;
  }
  if (command_.size() > kLongestCommand) command_.replace(kLongestCommand - 3, std::string::npos, "...");
  return commands_.keep(command_);
}

Slice History::keep_samples(const std::vector<Sample>& samples) {
  const Slice slice = slice_for(samples_, samples.size());
  samples_.insert(samples_.end(), samples.begin(), samples.end());
  return slice;
}

void History::add(const Record& record) {
  if (record.touched == true) return;  // A touched record ran nothing.
  static const Item none;
  const Item& last = items_.empty() ? none : items_.back();
  const Resources& asked = record.requested;
  Item item{
      .id = record.id.empty() ? 0 : hash_bytes(record.id),
      .parent_id = record.parent.empty() ? 0 : hash_bytes(record.parent),
      .start = micros_or_unknown(record.start),
      .wall = micros_or_unknown(record.wall),
      .wait = micros_or_unknown(record.wait),
      .cpu = record.user || record.sys ? (record.user.value_or(Micros(0)) + record.sys.value_or(Micros(0))).count()
                                       : kUnknown,
      .mem = record.mem_bytes.value_or(kUnknown),
      .requested_mem = asked.mem.value_or(asked.mem_limit.value_or(kUnknown)),
      .requested_time = micros_or_unknown(asked.time),
      .gpu_mem = record.gpu_mem_bytes.value_or(kUnknown),
      .requested_gpu_mem = asked.gpu_mem.value_or(kUnknown),
      .name = names_.intern(record.name),
      .kind = intern_text(record.kind, last.kind),
      .run = intern_text(joins_runs_ ? "" : std::string_view(record.run), last.run),
      .host = intern_text(record.host, last.host),
      .gpus = intern_text(join(record.gpus, ","), last.gpus),
      .message = intern_text(record.error.message.empty() ? record.error.type : record.error.message, 0),
      .group = intern_text(group_of(record), last.group),
      .deps = slice_for(deps_, record.deps.size()),
      .events = slice_for(events_, record.events.size()),
      .cpus = std::clamp(asked.cpus.value_or(static_cast<int>(record.cpus.size())), 0, kMostRanks),
      .gpu_count =
          std::clamp(record.gpus.empty() ? asked.gpu_count() : static_cast<int>(record.gpus.size()), 0, kMostRanks),
      .attempt = record.attempt.value_or(1),
      .rank = record.rank.value_or(-1),
      .cpus_allowed = record.cpus_allowed.value_or(0),
      .status = record.status,
      .waited_for = shortage_called(record.waited_for),
      .is_from_run_task = !record.spec.empty(),
      .launched = record.status != Status::failed || !is_one_of(record.error.type, {"launch", "setup", "lease"})};
  item.command = keep_command(record.cmd.words);
  if (keep_details_ == KeepDetails::of_all ||
      (keep_details_ == KeepDetails::of_failures && record.status != Status::ok)) {
    item.details = static_cast<Index>(details_.size());
    details_.push_back(details_of(record));
  }
  for (const std::string& dep : record.deps) deps_.push_back(names_.intern(dep));
  for (const Event& event : record.events)
    events_.push_back({texts_.intern(event.name), event.start.count(), event.wall.count()});
  item.samples = keep_samples(record.samples);
  item.gpu_samples = keep_samples(record.gpu_samples);
  if (record.gpu_busy && item.wall != kUnknown) {
    item.gpu_time = to_amount(std::clamp(*record.gpu_busy, 0.0, 1.0) * item.gpu_time_held()).value_or(kUnknown);
  }
  slice_for(items_, 1);
  items_.push_back(item);
}

// Items are large, so this sorts small keys and then moves each item once. Items with no start come last.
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
  // A log is nearly in order, so going from front to back swaps items that are mostly in the cache.
  Nodes place_of(size());
  std::iota(place_of.begin(), place_of.end(), 0);
  Nodes held_at = place_of;
  for (Index place = 0; place < size(); ++place) {
    constexpr Index kAhead = 8;
    if (place + kAhead < size()) prefetch(&items_[place_of[keys[place + kAhead].index]], sizeof(Item));
    const Index from = place_of[keys[place].index];
    if (from == place) continue;
    std::swap(items_[place], items_[from]);
    held_at[from] = held_at[place];
    place_of[held_at[from]] = from;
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
  // A cycle of parents is broken, since it would make a walk up the tree endless.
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
