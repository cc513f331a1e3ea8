#include "why/attempts.h"

#include <sys/stat.h>

#include <algorithm>

#include "fingerprint/log_places.h"
#include "history/grouped.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::profile {
namespace {

// A log that comes through a pipe has no directory, so its records are relative to the working directory.
std::string directory_of_log(const std::string& log) {
  struct stat info {};
  const bool has_a_place = log != "-" && !is_device_path(log) && stat(log.c_str(), &info) == 0 &&
                           (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode));
  return has_a_place ? directory_holding_log(log) : absolute_path("");
}

// A redirection has no fingerprint in an earlier release's record, and nor has the output of a Slurm job.
void add_bare_redirections(Record& record) {
  for (const std::string* path : {&record.stdout_path, &record.stderr_path}) {
    const auto is_same_file = [path](const Fingerprint& print) { return base_name(print.path) == base_name(*path); };
    if (path->empty() || is_device_path(*path)) continue;
    if (std::ranges::none_of(record.outputs, is_same_file) && std::ranges::none_of(record.left, is_same_file))
      record.left.push_back({.path = *path});
  }
}

// The first rank of a launch has the files of them all. A later rank's redirections go to FILE.RANK.
void keep_only_own_redirections(Record& record) {
  record.inputs = record.outputs = record.left = {};
  record.named.reset();
  record.observed.reset();
  record.writes.clear();
  for (std::string* path : {&record.stdout_path, &record.stderr_path}) {
    if (path->empty()) continue;
    *path += sformat(".{}", record.rank.value_or(0));
    if (!path_exists(*path)) path->clear();
  }
}

// Where a path has several fingerprints, the last shows what all the ranks together left.
void keep_last_of_each_path(Fingerprints& prints) {
  for (Fingerprints& same : grouped(std::exchange(prints, {}), [](const Fingerprint& print) { return print.path; }))
    prints.push_back(std::move(same.back()));
}

}  // namespace

uint32_t hash_of_last_part(std::string_view path) {
  while (path.ends_with('/') || path.ends_with("/.")) path.remove_suffix(1);
  return static_cast<uint32_t>(hash_bytes(path.substr(path.rfind('/') + 1)));
}

Attempts::Attempts(const Selection& selection) : base_(directory_of_log(selection.files.front())) {
  // Growing would copy the arrays, while reserved memory that is never touched costs nothing.
  entries_.reserve(likely_records(selection));
  writes_.reserve(likely_records(selection));
  read_selection(selection, [this](Record& record) { add(record); });
  for (const auto& [name, ranks] : ranks_) finish_ranks(ranks);
  locate_directories();
}

void Attempts::add(Record& record) {
  if (!has_run(record) && record.touched != true) return;
  if (entries_.size() == kMostItems) throw data_error("the log has more records than the limit allows; split it");
  if (record.requested.ranks > 1 && record.rank > 0) keep_only_own_redirections(record);
  add_bare_redirections(record);
  const RecordNumber number = size();
  const std::string_view packed = storage_.keep(packer_.pack(record));
  const Micros start = record.start.value_or(record.noted.value_or(Micros(0)));
  const bool is_as_before = number > 0 && directories_[entries_.back().directory] == record.directory;
  entries_.push_back({.packed = packed,
                      .start = start,
                      .end = start + record.wall.value_or(Micros(0)),
                      .directory = is_as_before ? entries_.back().directory : directories_.intern(record.directory),
                      .attempt = number,
                      .is_success = counts_as_success(record.status),
                      .is_touched = record.touched == true});
  for (const auto& [print, offset] : packer_.written())
    writes_.push_back({packed.data() + offset, number, hash_of_last_part(print->path)});
  if (record.rank || record.requested.ranks > 1) join_ranks(record);
  if (record.directory.empty() || !older_successes_.empty()) note_older_success(record);
}

// Under the user's own mpiexec or srun each rank is a run of its own, and a rank that comes again starts an attempt.
void Attempts::join_ranks(const Record& record) {
  constexpr int kMostRanks = 1 << 20;
  Ranks& ranks = ranks_[record.name];
  const size_t rank = std::clamp(record.rank.value_or(0), 0, kMostRanks);
  const bool is_one_launch = record.requested.ranks > 1;
  const bool is_another_rank =
      !ranks.records.empty() && (rank >= ranks.seen.size() || !ranks.seen[rank]) &&
      is_one_launch == ranks.is_one_launch && record.attempt.value_or(1) == ranks.last.attempt &&
      entries_.back().is_touched == entries_[ranks.records.back()].is_touched &&
      (is_one_launch ? hash_bytes(record.run) == ranks.last.run : record.slurm_id == ranks.slurm_id);
  if (is_another_rank) {
    entries_[ranks.records.back()].next_rank = size() - 1;
    entries_.back().attempt = ranks.records.front();
  } else {
    finish_ranks(ranks);
    ranks = {.slurm_id = record.slurm_id, .is_one_launch = is_one_launch};
  }
  ranks.records.push_back(size() - 1);
  ranks.seen.resize(std::max(ranks.seen.size(), rank + 1));
  ranks.seen[rank] = true;
  ranks.last.note(record);
}

void Attempts::finish_ranks(const Ranks& ranks) {
  if (!ranks.is_one_launch) return;
  for (const RecordNumber record : ranks.records) entries_[record].is_success = ranks.last.ok();
}

void Attempts::note_older_success(const Record& record) {
  constexpr size_t kEnoughPaths = 50;
  Entry& entry = entries_.back();
  const uint64_t name = hash_bytes(record.name);
  if (entry.is_touched) {
    auto older = older_successes_.find(name);
    if (older == older_successes_.end()) older = older_successes_.find(hash_bytes(record.former_name));
    if (older == older_successes_.end()) return;
    entry.completes = older->second;
    older_successes_[name] = entry.completes;
  } else if (record.directory.empty() && entry.is_success) {
    older_successes_[name] = size() - 1;
  } else {
    older_successes_.erase(name);
  }
  if (!record.directory.empty()) return;
  for (const Fingerprints* prints : {&record.inputs, &record.outputs}) {
    if (!prints->empty() && !prints->front().path.starts_with('/') && older_paths_.size() < kEnoughPaths)
      older_paths_.push_back(prints->front().path);
  }
}

// A task whose record has no `dir` is taken to have run beside the log. But if more of such tasks' files exist in the
// working directory or in the one above the log, as for logs/run.jsonl, they ran there.
void Attempts::locate_directories() {
  const auto files_in = [this](const std::string& directory) {
    return std::ranges::count_if(older_paths_, [&](const auto& path) { return path_exists(directory + '/' + path); });
  };
  const Strings guesses{base_, absolute_path(""), normal_path(base_ + "/..")};
  const std::string older = std::ranges::max(guesses, {}, files_in);
  for (Node node = 0; node < directories_.size(); ++node) {
    const std::string directory(directories_[node]);
    places_.push_back(directory.empty() ? older : normal_path(from_cwd(base_, directory)));
  }
}

Record Attempts::whole_attempt(RecordNumber record) const {
  const Entry& first = entries_[entries_[record].attempt];
  Record whole = unpack_record(first.packed.data());
  if (first.next_rank == kNoRecord) return whole;
  Strings hosts{whole.host};
  Micros start = first.start;
  Micros end = first.end;
  int ranks = 1;
  for (RecordNumber next = first.next_rank; next != kNoRecord; next = entries_[next].next_rank, ++ranks) {
    const Record other = unpack_record(entries_[next].packed.data());
    if (other.rank < whole.rank) std::tie(whole.cmd, whole.rank) = std::tie(other.cmd, other.rank);
    hosts.push_back(other.host);
    start = std::min(start, entries_[next].start);
    end = std::max(end, entries_[next].end);
    const auto append = [](Fingerprints& to, const Fingerprints& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    append(whole.inputs, other.inputs);
    append(*whole.named, *other.named);
    append(whole.observed->read, other.observed->read);
    append(whole.outputs, other.outputs);
    append(whole.left, other.left);
  }
  for (Fingerprints* prints : {&whole.inputs, &*whole.named, &whole.observed->read, &whole.outputs, &whole.left})
    keep_last_of_each_path(*prints);
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::erase(hosts, "");
  whole.host = join(hosts, ",");
  if (whole.start) std::tie(whole.start, whole.wall) = std::pair(start, end - start);
  whole.requested.ranks = ranks;
  return whole;
}

}  // namespace tu::profile
