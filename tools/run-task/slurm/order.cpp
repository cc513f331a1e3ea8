#include "slurm/order.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "record/record_reader.h"
#include "wire.h"

namespace tu::run {

template <class Io>
void members(Io& io, Prerequisite& p) {
  io(p.name, p.stem, p.on_failure);
}
template <class Io>
void members(Io& io, Order& o) {
  io(o.job, o.prerequisites);
}
template <class Io>
void members(Io& io, Orders& o) {
  io(o.settings, o.log, o.stop_file, o.orders);
}

namespace {

// A queued job may start after an upgrade, so whatever changes wire.h's layout must change this, and read the old one.
constexpr std::string_view kHeader = "taskutils orders 1\n";

int ranks_of(const Job& job) { return job.task.resources.ranks.value_or(1); }

int last_attempt(const std::vector<Record>& records, const Job& job) {
  int last = job.attempt;
  for (const Record& record : records) last = std::max(last, record.attempt.value_or(1));
  return last;
}

}  // namespace

void write_orders(const std::string& path, const Orders& orders) {
  replace_file(path, std::string(kHeader) + wire::encode(orders));
}

Orders parse_orders(std::string_view bytes) {
  if (!bytes.starts_with(kHeader)) throw data_error("is damaged, or was written by a newer release of taskutils");
  return wire::decode<Orders>(bytes.substr(kHeader.size()));
}

Orders read_orders(const std::string& path) {
  const std::string bytes = read_rest(open_file(path, O_RDONLY).get(), path);
  try {
    return parse_orders(bytes);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

std::string stem_of(const std::string& orders_path, size_t index) {
  return sformat("{}-{}", orders_path.substr(0, orders_path.rfind('.')), index);
}

bool claim(const std::string& stem) {
  if (try_open(stem + ".claim", O_WRONLY | O_CREAT | O_EXCL)) return true;
  if (errno != EEXIST && errno != ENOENT) throw os_error(stem + ".claim");
  return false;
}

std::vector<Record> read_left_records(const std::string& stem, const Job& job) {
  std::vector<Record> records;
  RecordReader reader;
  for (int rank = 0; rank < ranks_of(job); ++rank) {
    const std::string text = try_read_file(sformat("{}.{}.jsonl", stem, rank)).value_or("");
    for (const std::string_view line : split(text, '\n'))
      reader.read_line(line, {}, [&records](Record& record) { records.push_back(std::move(record)); });
  }
  return records;
}

void remove_left_records(const std::string& stem, const Job& job) {
  for (int rank = 0; rank < ranks_of(job); ++rank) unlink(sformat("{}.{}.jsonl", stem, rank).c_str());
}

Outcome outcome_of(const std::vector<Record>& records, const Job& job) {
  const int last = last_attempt(records, job);
  Outcome outcome{.launched = true};
  int succeeded = 0;
  for (const Record& record : records) {
    if (record.attempt != last) continue;
    succeeded += record.status == Status::ok ? 1 : 0;
    // When one rank fails Slurm ends the others, and that one has the reason.
    const bool only_ended =
        outcome.status == Status::unknown || outcome.status == Status::cancelled || outcome.signal == SIGKILL;
    if (record.status == Status::ok || !only_ended) continue;
    outcome.status = record.status;
    outcome.signal = record.signal.value_or(0);
    outcome.reason = split(record.error_message, '\n').front();
  }
  if (succeeded >= ranks_of(job)) outcome.status = Status::ok;
  return outcome;
}

void blame(std::vector<Record>& records, const Job& job, const Settings& settings, const Record& ending) {
  const int last = last_attempt(records, job);
  bool explained = false;
  for (Record& record : records) {
    if (record.attempt != last || record.status == Status::ok) continue;
    explained = true;
    if (record.status != Status::cancelled && record.signal != SIGKILL && record.signal != SIGTERM) continue;
    const size_t tail = std::min(record.error_message.find('\n'), record.error_message.size());
    record.set_outcome(ending.status, ending.error_type, ending.error_message + record.error_message.substr(tail));
  }
  if (explained) return;
  Record& added = records.emplace_back(blank_record(job, settings));
  added.attempt = last;
  added.set_outcome(ending.status, ending.error_type, ending.error_message);
  added.slurm_id = ending.slurm_id;
  added.noted = since_epoch();
}

std::string append_all(Log& log, const std::vector<Record>& records) {
  std::string lines;
  for (const Record& record : records) append_record(lines, record);
  return log.append_lines(lines);
}

std::string state_directory(const std::string& log) {
  return absolute_path(log.ends_with('/') ? log + ".slurm" : is_directory(log) ? log + "/.slurm" : log + ".slurm");
}

}  // namespace tu::run
