#include "sources/history.h"

#include <algorithm>

#include "cli/program.h"
#include "host/identity.h"
#include "host/wire.h"
#include "model/policy.h"
#include "record/record_reader.h"
#include "sources/log_search.h"
#include "sys/ids.h"

namespace tu::run {

static uint64_t hash_of_contents(const Fingerprints& prints) {
  uint64_t sum = 0;
  for (const Fingerprint& print : prints) {
    const int64_t time = print.mtime.value_or(Micros(0)).count();
    const std::string content =
        print.hash.empty() ? sformat("{} {} {}", print.bytes.value_or(0), time, print.listing) : print.hash;
    sum += hash_bytes(content + print.path);
  }
  return sum;
}

static void note_files(Past& past, const Record& record) {
  const Micros start = record.start.value_or(record.noted.value_or(Micros(0)));
  if (start < past.files_noted) return;
  past.files = wire::encode(record.inputs) + wire::encode(record.outputs);
  past.files_noted = start;
  const uint64_t outputs = hash_of_contents(record.outputs);
  if (std::exchange(past.outputs, outputs) != outputs) past.outputs_changed = start;
}

Baseline Past::baseline() const {
  auto [read, written] = wire::decode<std::pair<Fingerprints, Fingerprints>>(files);
  return {std::move(read), std::move(written)};
}

const Past& History::of(Node task) const {
  static const Past none;
  return task < pasts_.size() ? pasts_[task] : none;
}

Past& History::past(Node task) {
  if (task >= pasts_.size()) pasts_.resize(task + 1);
  return pasts_[task];
}

void History::note(Node task, const Record& record) {
  Past& its = past(task);
  // Its files can still show that what it made is good.
  if (its.has_files() && record.status == Status::skipped) return;
  LastAttempt& last = its.last;
  last.note(record);
  if (record.status == Status::ok && !(record.inputs.empty() && record.outputs.empty())) note_files(its, record);
  const bool ran_out = last.status == Status::timeout || last.status == Status::oom;
  if (ran_out && record.status == last.status && record.attempt == last.attempt) ran_out_[task] = record;
  if (!ran_out && last.status != Status::skipped) ran_out_.erase(task);
}

History History::renumbered(const std::function<std::optional<Node>(Node)>& number_of) && {
  History history;
  history.pasts_.reserve(pasts_.size());
  for (Node old = 0; old < pasts_.size(); ++old) {
    const auto task = number_of(old);
    if (!task) continue;
    history.past(*task) = std::move(pasts_[old]);
    if (ran_out_.contains(old)) history.ran_out_[*task] = std::move(ran_out_[old]);
  }
  return history;
}

History History::read(const std::string& log_path, const NumberOf& number_of) {
  History history;
  if (!path_exists(log_path)) return history;
  RecordReader reader;
  std::vector<uint64_t> ids;
  std::vector<std::pair<Node, Record>> enclosed;
  for (const std::string& file : log_files(log_path)) {
    TextInput input(file);
    reader.read(input, [&](Record& record) {
      const auto task = number_of(record.name);
      if (!task) return;
      ids.push_back(hash_bytes(record.id));
      if (record.parent.empty()) return history.note(*task, record);
      record.samples = {};
      enclosed.emplace_back(*task, std::move(record));
    });
  }
  // What ran inside one of the tasks may share a name with another.
  if (!enclosed.empty()) std::ranges::sort(ids);
  for (const auto& [task, record] : enclosed) {
    if (!std::ranges::binary_search(ids, hash_bytes(record.parent))) history.note(task, record);
  }
  if (const std::string warning = reader.warning(); !warning.empty()) cli::warn(warning);
  return history;
}

History History::search(const std::string& log_path, const Strings& names) {
  History history;
  if (!path_exists(log_path)) return history;
  // Its warnings are of no use here: another command's line may be half written.
  RecordReader reader;
  const int rank = mpi_rank().value_or(0);
  for (const std::string& file : log_files(log_path)) {
    for (const std::string& line : lines_that_may_name(file, names)) {
      reader.read_line(line, {file}, [&](const Record& record) {
        const auto name = std::ranges::find(names, record.name);
        if (name != names.end() && record.rank.value_or(0) == rank) history.note(name - names.begin(), record);
      });
    }
  }
  return history;
}

std::optional<Attempt> History::unmade_retry(Node number, const Attempt& first, double grow) const {
  const auto found = ran_out_.find(number);
  if (found == ran_out_.end() || found->second.spec != spec_of(first.task)) return std::nullopt;
  return after_attempt(as_recorded(first, found->second), found->second.status, grow).retry;
}

}  // namespace tu::run
