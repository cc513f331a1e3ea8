#include "resume/observed_records.h"

#include <algorithm>
#include <set>

#include "files/observed_files.h"
#include "model/observer_messages.h"
#include "model/reason.h"

namespace tu::run {
namespace {

// Keeps the first item of each path, and none of a path that a rank has written.
template <class Item>
void keep_distinct(std::vector<Item>& items, const std::set<std::string>& written, const auto& path_of) {
  std::set<std::string> seen;
  std::erase_if(items, [&](const Item& item) {
    const std::string& path = std::invoke(path_of, item);
    return written.contains(path) || !seen.insert(path).second;
  });
}

void add(Observation& all, const Observation& rank) {
  const auto append = [](auto& items, const auto& more) { items.insert(items.end(), more.begin(), more.end()); };
  append(all.read, rank.read);
  append(all.examined, rank.examined);
  append(all.links, rank.links);
  append(all.absent, rank.absent);
  append(all.listed, rank.listed);
  append(all.modules, rank.modules);
  append(all.suffixes, rank.suffixes);
  if (all.escape.empty()) all.escape = rank.escape;
}

}  // namespace

void note_observation(Observation observed, Strings writes, Record& record) {
  if (record.status == Status::ok && !observed.escape.empty()) {
    record.warnings.push_back(
        sformat("--observe cannot know all that it read, because {}; so each --resume with --observe runs it again",
                observed.escape));
  }
  const auto changed =
      std::ranges::find_if(observed.read, [](const Fingerprint& print) { return print.changed && print.bytes; });
  if (record.status == Status::ok && changed != observed.read.end())
    record.warnings.push_back(changed_while_running(quote(changed->path)));
  record.reads = paths_read(observed);
  record.writes = std::move(writes);
  record.observed = std::move(observed);
}

void gather_observations(std::span<Record> ranks) {
  constexpr size_t kMostOfAllRanks = 10 * kMostObservedPaths;
  if (ranks.size() < 2 || !ranks[0].observed) return;
  Observation all{ranks[0].observed->directory};
  std::set<std::string> written;
  for (Record& rank : ranks) {
    add(all, rank.observed.value_or(Observation{.escape = "one of its ranks was not observed"}));
    written.insert(rank.writes.begin(), rank.writes.end());
    rank.observed.reset();
  }
  // If any rank has seen a file change, that rank's fingerprint is the one to keep.
  std::stable_partition(all.read.begin(), all.read.end(),
                        [](const Fingerprint& print) { return print.changed.has_value(); });
  keep_distinct(all.read, written, &Fingerprint::path);
  keep_distinct(all.examined, written, &Fingerprint::path);
  keep_distinct(all.links, written, &StringMap::value_type::first);
  keep_distinct(all.absent, written, std::identity());
  keep_distinct(all.modules, {}, std::identity());
  std::ranges::sort(all.modules);
  keep_distinct(all.suffixes, {}, std::identity());
  std::ranges::sort(all.suffixes);
  // A full listing says more than Python's search of the same directory.
  std::stable_partition(all.listed.begin(), all.listed.end(),
                        [](const Listing& listing) { return !listing.for_modules; });
  keep_distinct(all.listed, written, &Listing::path);

  Record& first = ranks[0];
  if (all.read.size() + all.examined.size() + all.links.size() + all.absent.size() + all.listed.size() >
      kMostOfAllRanks) {
    all = {.directory = all.directory, .escape = sformat("its ranks used more than {} paths", kMostOfAllRanks)};
    return note_observation(std::move(all), std::move(first.writes), first);
  }
  first.reads = paths_read(all);
  if (written.size() <= kMostOfAllRanks) first.writes.assign(written.begin(), written.end());
  first.observed = std::move(all);
}

}  // namespace tu::run
