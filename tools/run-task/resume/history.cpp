#include "resume/history.h"

#include <algorithm>

#include "host/identity.h"
#include "host/wire.h"
#include "resume/log_reader.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

uint64_t hash_of_contents(const Fingerprints& prints) {
  uint64_t sum = 0;
  for (const Fingerprint& print : prints) {
    const int64_t time = print.mtime.value_or(Micros(0)).count();
    const uint64_t content = print.hash.empty() ? hash_bytes(print.listing) + time : hash_bytes(print.hash);
    sum += (content | 1) * hash_bytes(print.path);
  }
  return sum;
}

uint64_t hash_of_place(std::string_view directory, std::string_view path) {
  return 3 * hash_bytes(directory) + hash_bytes(path);
}

// If a named file changes during two successes in a row, the task writes it, whatever other tasks do with it. Its
// fingerprint is then dropped, as for a file that the task created.
void settle_written_files(Fingerprints& named, const Past& past) {
  const auto is_in_doubt = [](const Fingerprint& print) { return print.written && print.bytes; };
  if (std::ranges::none_of(named, is_in_doubt)) return;
  std::unordered_set<std::string> written_before;
  for (const Fingerprint& earlier : past.basis().named.value_or(Fingerprints())) {
    if (earlier.written) written_before.insert(earlier.path);
  }
  for (Fingerprint& print : named) {
    if (print.written && written_before.contains(print.path)) print = {.path = print.path, .written = true};
  }
}

}  // namespace

Basis Past::basis() const { return encoded.empty() ? Basis() : wire::decode<Basis>(encoded); }

History History::search(const std::string& log_path, const Strings& names) {
  History history;
  const int rank = mpi_rank().value_or(0);
  each_record_named(log_path, names, [&](Record& record) {
    if (record.rank.value_or(0) == rank) history.note(record);
  });
  return history;
}

void History::forget_what_ran_inside(const std::string& log_path, const IsOurs& is_ours) {
  std::unordered_set<uint64_t> ours;
  for (const auto& [id, task] : parents_.empty() ? decltype(ids_)() : ids_) {
    if (parents_.contains(id) && is_ours(names_[task])) ours.insert(id);
  }
  if (ours.empty()) return;
  *this = History();
  warning_ = each_record(log_path, [&](Record& record) {
    if (!ours.contains(hash_bytes(record.parent))) note(record);
  });
}

Node History::number_of(std::string_view name) {
  const Node task = names_.intern(name);
  if (task == pasts_.size()) pasts_.emplace_back();
  return task;
}

void History::note(Record& record) {
  if (!record.former_name.empty() && !of(record.name).has_run()) rename(record.former_name, record.name);
  const Node task = number_of(record.name);
  // The tasks of a subgraph are not known yet when ids_ is used, so their origin stands for them.
  const Node origin = record.origin.empty() ? kNoNode : number_of(record.origin);
  ids_.push_back({hash_bytes(record.id), origin == kNoNode ? task : origin});
  Past& past = pasts_[task];
  if (record.status != Status::skipped) past.origin = origin;
  for (const Fingerprints* prints : {&record.outputs, &record.left}) {
    for (const Fingerprint& print : origin == kNoNode ? std::span<const Fingerprint>() : *prints)
      subgraph_files_.push_back(hash_of_place(record.directory, print.path));
  }
  ++place_;
  if (!record.parent.empty()) parents_.insert(hash_bytes(record.parent));
  // A task that never started has left its results as they were, unless --redo had given them up.
  if (record.status == Status::skipped && !record.redo && past.has_run()) return;

  past.last.note(record);
  note_request(task, record);
  if (!record.touched) past.ran_at = place_;
  // The first of several ranks has the files of them all.
  if (record.requested.ranks > 1 && record.rank > 0) return;
  const bool has_left_files = record.requested.ranks > 1 && record.outputs.empty() && !record.left.empty();
  if (record.status == Status::ok && !has_left_files) return note_success(task, Basis::take_from(record));
  if (!record.left.empty()) left_[task] = std::move(record.left);
}

// When one rank runs out of memory, Slurm ends the others, whose records say nothing of the reason.
void History::note_request(Node task, const Record& record) {
  const bool ran_out = record.status == Status::timeout || record.status == Status::oom;
  const LastAttempt& last = pasts_[task].last;
  if (!ran_out && last.status != record.status) return;
  if (ran_out || (record.status != Status::ok && record.attempt > 1)) {
    last_tries_[task] = {.attempt = record.attempt,
                         .spec = record.spec,
                         .status = record.status,
                         .oom_kills = record.oom_kills,
                         .mem_bytes = record.mem_bytes,
                         .requested = record.requested};
  } else if (!last_tries_.empty()) {
    last_tries_.erase(task);
  }
}

void History::note_success(Node task, Basis basis) {
  Past& past = pasts_[task];
  // A --touch that finds the outputs as they were has done nothing that other tasks must follow.
  const uint64_t outputs = hash_of_contents(basis.outputs);
  const bool are_the_same =
      past.is_older || outputs == past.outputs || std::ranges::none_of(basis.outputs, &Fingerprint::is_found);
  const bool only_confirms = basis.touched && past.has_succeeded() && are_the_same;
  if (!only_confirms) past.ran_at = place_;
  if (!only_confirms && outputs != past.outputs) past.changed_at = place_;
  past.outputs = outputs;
  past.judged_at = place_;
  past.is_older = basis.directory.empty();
  past.was_completed = false;
  if (basis.named) settle_written_files(*basis.named, past);
  past.encoded = wire::encode(basis);
  if (!left_.empty()) left_.erase(task);
}

void History::note(std::string_view name, const Outcome& outcome) {
  if (outcome.up_to_date || outcome.status == Status::skipped) return;
  const Node task = number_of(name);
  Past& past = pasts_[task];
  ++place_;
  past.last = {.status = outcome.status};
  past.is_in_slurm = false;
  if (outcome.status == Status::ok) return note_success(task, outcome.basis);
  past.ran_at = place_;
}

void History::note_live_job(std::string_view name) {
  note(name, {.status = Status::unknown});
  pasts_[number_of(name)].is_in_slurm = true;
}

void History::complete(std::string_view name, const Basis& basis) {
  Past& past = pasts_[names_.find(name).value_or(0)];
  past.encoded = wire::encode(basis);
  past.was_completed = true;
}

void History::rename(std::string_view old_name, std::string_view name) {
  const Node old = number_of(old_name);
  const Node task = number_of(name);
  pasts_[task] = std::exchange(pasts_[old], {});
}

const Past& History::of(std::string_view name) const {
  static const Past none;
  const auto task = pasts_.empty() ? std::nullopt : names_.find(name);
  return task ? pasts_[*task] : none;
}

Fingerprints History::left_by(std::string_view name) const {
  const auto found = left_.empty() ? left_.end() : left_.find(names_.find(name).value_or(kNoNode));
  return found != left_.end() ? found->second : Fingerprints();
}

const Record* History::last_try(std::string_view name) const {
  const auto found = last_tries_.empty() ? last_tries_.end() : last_tries_.find(names_.find(name).value_or(kNoNode));
  return found != last_tries_.end() ? &found->second : nullptr;
}

void History::each_older(const std::function<void(std::string_view, const Past&)>& visit) const {
  for (Node task = 0; task < pasts_.size(); ++task) {
    if (pasts_[task].is_older) visit(names_[task], pasts_[task]);
  }
}

void History::each_of_a_subgraph(const std::function<void(std::string_view, std::string_view)>& visit) const {
  for (Node task = 0; task < pasts_.size(); ++task) {
    if (pasts_[task].origin != kNoNode && pasts_[task].has_succeeded())
      visit(names_[task], names_[pasts_[task].origin]);
  }
}

bool History::may_have_other_subgraph_files(const std::string& directory,
                                            const std::vector<std::string_view>& paths) const {
  if (subgraph_files_.empty()) return false;
  std::vector<uint64_t> known;
  known.reserve(paths.size());
  for (const std::string_view path : paths) known.push_back(hash_of_place(directory, path));
  std::ranges::sort(known);
  return !std::ranges::all_of(subgraph_files_,
                              [&known](uint64_t file) { return std::ranges::binary_search(known, file); });
}

// Where no thread can be had, the reading is put off until take().
EarlyHistory::EarlyHistory(const std::string& log_path) : log_path_(log_path), state_read_(state_of_log(log_path)) {
  if (!state_read_.empty())
    history_ = std::async(std::launch::async | std::launch::deferred, History::read, log_path, true);
}

History EarlyHistory::take() {
  if (history_.valid()) {
    History history = history_.get();
    if (state_of_log(log_path_) == state_read_) return history;
  }
  return History::read(log_path_);
}

}  // namespace tu::run
