#include "slurm/results.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "host/containers.h"
#include "host/step_signal.h"
#include "model/policy.h"
#include "record/slurm_state.h"
#include "resume/attempt_files.h"
#include "resume/observed_records.h"
#include "sys/ids.h"
#include "sys/shared_files.h"

namespace tu::run {
namespace {

struct Result {
  Status status = Status::unknown;
  std::string reason;
  Strings warnings;
  std::optional<bool> up_to_date;
  Basis basis;
  Strings result_keys;

  static void each_field(auto& self, auto&& field) {
    field("status", self.status);
    field("reason", self.reason);
    field("warnings", self.warnings);
    field("up_to_date", self.up_to_date);
    field("basis", self.basis);
    field("result_keys", self.result_keys);
  }
};

int ranks_of(const Attempt& attempt) { return attempt.task.resources.ranks.value_or(1); }

// A signal is all that a task sees when Slurm ends it.
bool only_saw_a_signal(Status status, int signal) {
  return status == Status::cancelled || signal == SIGKILL || signal == SIGTERM;
}

// Slurm signals a task's processes one by one, so a shell may see its child die first, and exit with 128 plus the
// signal.
bool passed_a_signal_on(const Record& record) {
  const int signal = record.exit.value_or(0) - 128;
  return signal == SIGKILL || signal == SIGTERM;
}

}  // namespace

std::string stem_of(const std::string& orders_path, size_t index) {
  return sformat("{}-{}", orders_path.substr(0, orders_path.rfind('.')), index);
}

bool claim_order(const std::string& stem) {
  if (try_open(stem + ".claim", O_WRONLY | O_CREAT | O_EXCL)) return true;
  if (errno != EEXIST && errno != ENOENT) throw os_error(stem + ".claim");
  return false;
}

void stop_run(const std::string& stop_file, Skip skip) {
  const Fd file = try_open(stop_file, O_WRONLY | O_CREAT);
  if (file && skip == Skip::running_too) write_all(file.get(), "kill\n", stop_file);
}

bool must_cancel_running(const std::string& stop_file) { return !try_read_file(stop_file).value_or("").empty(); }

bool is_stopped(const std::string& stop_file) { return path_exists(stop_file); }

void mark_cancelled(const std::string& stem) { stop_run(stem + ".cancelled"); }

bool is_marked_cancelled(const std::string& stem) { return is_stopped(stem + ".cancelled"); }

// Each side writes before it reads what the other has written, so at least one sees the other.
bool announce_step(const std::string& orders_path, const std::string& stem, const std::string& step_id) {
  write_all(open_file(step_id_file(stem), O_WRONLY | O_CREAT | O_APPEND).get(), step_id + '\n', stem);
  return !is_marked_cancelled(stem) && try_open(orders_path, O_RDONLY);
}

std::string withdraw_step(const std::string& stem) {
  mark_cancelled(stem);
  return std::string(split(try_read_file(step_id_file(stem)).value_or(""), '\n').front());
}

void forget_step(const std::string& stem) {
  for (const char* suffix : {".step-id", ".cancelled"}) unlink((stem + suffix).c_str());
  forget_signal_for_step(stem);
}

void write_start_basis(const std::string& stem, const Attempt& attempt, const Settings& settings) {
  Record record = blank_record(attempt, settings);
  AttemptFiles(attempt, settings).note_inputs(record);
  if (record.named) std::erase_if(*record.named, [](const Fingerprint& print) { return !print.bytes; });
  if (attempt.task.observe) record.observed.emplace();  // This makes a later driver compare the task's files.
  store(stem + ".basis", Basis::take_from(record));
}

std::optional<Basis> read_start_basis(const std::string& stem) {
  const auto text = try_read_file(stem + ".basis");
  return text ? std::optional(parse_stored<Basis>(*text)) : std::nullopt;
}

void write_result(const std::string& stem, const Outcome& outcome) {
  Result result{outcome.status, outcome.reason, outcome.warnings, {}, outcome.basis, outcome.result_keys};
  if (outcome.up_to_date) result.up_to_date = true;
  store(stem + ".result", result);
}

std::optional<Outcome> read_result(const std::string& stem) {
  const auto text = try_read_file(stem + ".result");
  if (!text) return std::nullopt;
  // Version 1 stored only the status's name.
  const Result result = text->starts_with('{') ? parse_stored<Result>(*text) : Result{status_named(*text), *text};
  return Outcome{.status = result.status,
                 .reason = result.reason,
                 .warnings = result.warnings,
                 .launched = result.status == Status::ok && !result.up_to_date,
                 .up_to_date = result.up_to_date.has_value(),
                 .basis = result.basis,
                 .result_keys = result.result_keys};
}

std::vector<Record> read_left_records(const std::string& stem, const Attempt& attempt) {
  std::vector<Record> records;
  RecordReader reader;
  for (int rank = 0; rank < ranks_of(attempt); ++rank) {
    const std::string text = try_read_file(sformat("{}.{}.jsonl", stem, rank)).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      reader.read_line(line, {}, [&records](Record& record) { records.push_back(std::move(record)); });
    }
  }
  std::ranges::stable_sort(records, {}, &Record::attempt);
  return records;
}

void remove_left_records(const std::string& stem, const Attempt& attempt) {
  for (int rank = 0; rank < ranks_of(attempt); ++rank) unlink(sformat("{}.{}.jsonl", stem, rank).c_str());
}

// The first rank's file stays the same file, because a job has it open for its next attempt.
void replace_left_records(const std::string& stem, const Attempt& attempt, const std::vector<Record>& records) {
  std::string lines;
  for (const Record& record : records) append_record(lines, record);
  const std::string first = stem + ".0.jsonl";
  const Fd file = open_file(first, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  write_all(file.get(), lines, first);
  flush_to_server(file.get(), first);
  for (int rank = 1; rank < ranks_of(attempt); ++rank) unlink(sformat("{}.{}.jsonl", stem, rank).c_str());
}

Attempt last_attempt(const std::vector<Record>& records, Attempt attempt) {
  for (const Record& record : records) attempt = as_recorded(std::move(attempt), record);
  return attempt;
}

bool take_up_after_requeue(const std::string& stem, Attempt& attempt) {
  const std::vector<Record> records = read_left_records(stem, attempt);
  attempt = last_attempt(records, attempt);
  unlink((stem + ".ended").c_str());
  const Outcome seen = outcome_of(records, attempt);
  const bool by_limit = seen.status == Status::timeout || seen.status == Status::oom;
  if (by_limit || (seen.status != Status::unknown && !only_saw_a_signal(seen.status, seen.signal))) return true;
  std::string earlier;
  for (const Record& record : records) {
    if (record.attempt != attempt.number) append_record(earlier, record);
  }
  remove_left_records(stem, attempt);
  replace_file(stem + ".0.jsonl", earlier);
  return false;
}

void clear_for_ranks(const Attempt& attempt, const Settings& settings) {
  if (ranks_of(attempt) > 1 && attempt.task.has_files()) AttemptFiles(attempt, settings).clear_outputs();
}

// A supervisor does this for a task of one rank. With several ranks, none knows when the others are done.
static void note_outputs_of_ranks(std::vector<Record>& records, const Attempt& attempt, const Settings& settings) {
  const auto first = std::ranges::find(records, attempt.number, &Record::attempt);
  if (ranks_of(attempt) == 1 || !attempt.task.has_files() || first == records.end()) return;
  AttemptFiles files(attempt, settings);
  if (settings.kept_log.empty()) files.assume_outputs_were_found();
  outcome_of(records, attempt).status == Status::ok ? files.note_outputs(*first) : files.note_what_is_left(*first);
}

// Where a supervisor cannot read its cgroup, only Slurm knows that the kernel has killed one of the task's processes.
static void note_kill_for_memory(const std::string& stem, std::vector<Record>& records, const Attempt& attempt,
                                 std::string_view messages) {
  const auto reports_a_kill = [](std::string_view line) {
    return mentions(line, {"oom-kill event", "oom_kill event"}) && mentions(line, {"StepId="});
  };
  const auto is_oom = [&](const Record& record) {
    return record.attempt == attempt.number && record.status == Status::oom;
  };
  if (std::ranges::none_of(split(messages, '\n'), reports_a_kill) || std::ranges::any_of(records, is_oom)) return;
  // Slurm does not say which rank lost the process. A rank that has not succeeded gets the blame, or else the first.
  const auto rank = std::ranges::min_element(records, {}, [&](const Record& record) {
    return std::tuple(record.attempt != attempt.number, record.status == Status::ok,
                      record.status == Status::cancelled);
  });
  if (rank == records.end() || rank->attempt != attempt.number) return;
  record_as_undelivered(*rank, Status::failed, "");  // Its outputs become leavings.
  apply_slurm_state("OUT_OF_MEMORY", 0, 0, *rank);
  rank->oom_kills = 1;
  // A job's records are read again, by its next attempt or by a driver.
  replace_left_records(stem, attempt, records);
}

std::vector<Record> step_records(const std::string& stem, const Attempt& attempt, const Settings& settings,
                                 const Outcome& srun) {
  std::vector<Record> records = read_left_records(stem, attempt);
  if (srun.status != Status::ok) note_kill_for_memory(stem, records, attempt, srun.stderr_tail);
  const Outcome seen = outcome_of(records, attempt);
  note_outputs_of_ranks(records, attempt, settings);
  gather_observations({std::ranges::find(records, attempt.number, &Record::attempt), records.end()});
  // Slurm also cancels a step because one of its ranks has failed.
  const bool may_have_passed_it_on = seen.status == Status::failed &&
                                     std::ranges::any_of(records, passed_a_signal_on) &&
                                     (ranks_of(attempt) == 1 || srun.status == Status::cancelled);
  if (seen.status != Status::unknown && !only_saw_a_signal(seen.status, seen.signal) && !may_have_passed_it_on)
    return records;
  std::optional<Record> ending = ending_in_messages(srun.stderr_tail);
  if (srun.status == Status::cancelled && (!ending || ending->status == Status::cancelled)) {
    ending.emplace().set_outcome(Status::cancelled, "cancelled", srun.reason);
  }
  if (!ending && seen.status == Status::unknown) {
    const std::string said(split(srun.stderr_tail, '\n').back());
    ending.emplace().set_outcome(Status::failed, "slurm",
                                 "its step left no record: " + (said.empty() ? srun.reason : said));
  }
  if (ending) apply_slurm_ending(records, attempt, settings, *ending, path_exists(stem + ".0.jsonl"));
  return records;
}

Outcome outcome_of(const std::vector<Record>& records, const Attempt& first) {
  const int last = last_attempt(records, first).number;
  Outcome outcome{.launched = true};
  int succeeded = 0;
  for (const Record& record : records) {
    for (const auto& [key, finding] : record.results) outcome.result_keys.push_back(key);
    if (record.attempt != last) continue;
    outcome.warnings = outcome.warnings + record.warnings;
    outcome.may_still_run = outcome.may_still_run || has_left_containers(record);
    if (record.status == Status::ok) ++succeeded;
    if (outcome.basis.spec.empty()) outcome.basis = Basis::of(record);
    // When one rank fails Slurm ends the others, and that one has the reason.
    const bool has_reason =
        outcome.status != Status::unknown && outcome.status != Status::cancelled && outcome.signal != SIGKILL;
    if (record.status == Status::ok || has_reason) continue;
    outcome.status = record.status;
    outcome.signal = record.signal.value_or(0);
    outcome.reason = split(record.error.message, '\n').front();
  }
  if (succeeded >= ranks_of(first)) outcome.status = Status::ok;
  return outcome;
}

std::optional<Record> ending_in_messages(std::string_view messages) {
  Record ending;
  const auto says = [&](std::string_view state, std::initializer_list<std::string_view> phrases) {
    return mentions(messages, phrases) && apply_slurm_state(state, 0, 0, ending);
  };
  const bool found =
      says("TIMEOUT", {"DUE TO TIME LIMIT"}) ||
      says("OUT_OF_MEMORY",
           {"oom-kill", "oom_kill", "Out Of Memory", "exceeded memory limit", "Exceeded job memory limit"}) ||
      says("NODE_FAIL", {"DUE TO NODE FAILURE", "Node failure"}) || says("PREEMPTED", {"DUE TO PREEMPTION"}) ||
      says("REQUEUED", {"DUE TO JOB REQUEUE"}) || says("CANCELLED", {" CANCELLED AT "});
  return found ? std::optional(ending) : std::nullopt;
}

void apply_slurm_ending(std::vector<Record>& records, const Attempt& first, const Settings& settings,
                        const Record& ending, bool has_started) {
  const Attempt last = last_attempt(records, first);
  bool any_failed = false;
  for (Record& record : records) {
    if (record.attempt != last.number || record.status == Status::ok) continue;
    any_failed = true;
    const bool passed_it_on = record.status == Status::failed && passed_a_signal_on(record);
    if (!only_saw_a_signal(record.status, record.signal.value_or(0)) && !passed_it_on) continue;
    const size_t stderr_tail = std::min(record.error.message.find('\n'), record.error.message.size());
    record.set_outcome(ending.status, ending.error.type,
                       ending.error.message + record.error.message.substr(stderr_tail));
  }
  if (any_failed) return;
  Record& added = records.emplace_back(blank_record(last, settings));
  if (ranks_of(first) > 1) added.id = random_id();  // The first rank's record may have the attempt's id.
  if (has_started) note_unknown_leftovers(first.task, settings, added);
  added.status = ending.status;
  added.error = ending.error;
  added.slurm_id = ending.slurm_id;
  added.noted = since_epoch();
}

}  // namespace tu::run
