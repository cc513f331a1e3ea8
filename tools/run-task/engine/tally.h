// Counts how the tasks of a run end, notes what interrupts it, and gives its exit status.
#pragma once

#include <csignal>
#include <map>

#include "cli/program.h"
#include "process/fatal_signal.h"
#include "record/record.h"

namespace tu::run {

struct Tally {
  std::map<Status, size_t> ended{{Status::ok, 0}};
  size_t finished = 0;
  int cancellation = 0;  // a signal
  bool system_error = false;
  bool reader_gone = false;  // as for any filter, this ends the run quietly, by SIGPIPE
  bool bad_input = false;
  bool was_cut_short = false;  // by --cancel or --deadline
  bool out_of_time = false;

  bool is_interrupted() const { return cancellation != 0 || system_error || reader_gone; }

  void count(Status status) {
    ++ended[is_failure(status) || status == Status::unknown ? Status::failed : status];
    ++finished;
  }

  void take_back_success() {
    --ended[Status::ok];
    --finished;
  }

  // Notes a failure of run-task itself, such as an append to the log. An empty `problem` is ignored.
  void note_system_error(const std::string& problem) {
    if (problem.empty() || system_error) return;
    system_error = true;
    cli::say(problem + "; starting nothing new");
  }

  // Notes bad input that is found once the run is under way.
  void note_bad_input(const std::string& problem) {
    bad_input = true;
    cli::say(problem);
  }

  // Notes an error in the input of a source that reads its tasks during the run.
  void note_read_error(const Error& error) {
    error.kind() == ErrorKind::data ? note_bad_input(error.what()) : note_system_error(error.what());
  }
  // Notes an error in writing the run's stdout.
  void note_write_error(const Error& error) {
    if (error.code() != EPIPE) return note_system_error(error.what());
    reader_gone = true;
  }

  // Returns a text such as "3 ok, 1 failed".
  std::string counts() const {
    Strings parts;
    for (const auto& [status, count] : ended) parts.push_back(sformat("{} {}", count, status_name(status)));
    return join(parts, ", ");
  }

  // Returns the exit status, or raises the signal that ended the run.
  int conclude() const {
    const bool all_ok = ended.size() == 1;
    if (!all_ok) cli::say(counts());
    if (cancellation != 0) die_by(cancellation);
    if (system_error) return 3;
    if (reader_gone) die_by(SIGPIPE);
    if (out_of_time && !bad_input && !ended.contains(Status::failed)) return status_after_deadline();
    return all_ok && !bad_input && !was_cut_short ? 0 : 1;
  }

  // 124 says that another run will get further, so that a script which resubmits itself comes to an end.
  int status_after_deadline() const {
    const bool got_further = ended.at(Status::ok) > 0;
    cli::say(got_further
                 ? "the deadline has left tasks undone; --resume goes on"
                 : "no task could end before the deadline; give the run more time, or its tasks a shorter --time");
    return got_further ? 124 : 1;
  }
};

}  // namespace tu::run
