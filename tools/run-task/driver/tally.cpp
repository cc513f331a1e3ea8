#include "driver/tally.h"

#include "base/format.h"
#include "base/text.h"
#include "cli/program.h"
#include "process/fatal_signal.h"
#include "process/launch.h"

namespace tu::run {

bool Tally::settle(Job& job, const Outcome& outcome, const Settings& settings, bool may_retry) {
  broke(outcome.log_error);
  const bool will_retry = may_retry && may_start_more() && prepare_retry(job, outcome.status, settings.retry_grow);
  if (is_failure(outcome.status)) {
    cli::say(sformat("{}: {}{}", printable(job.task.name), outcome.reason,
                     will_retry ? sformat("; attempt {} follows", job.attempt) : ""));
  }
  if (will_retry) return true;
  ++(outcome.status == Status::ok          ? ok_
     : outcome.status == Status::cancelled ? cancelled_
     : outcome.status == Status::skipped   ? skipped_
                                           : failed_);
  return false;
}

void Tally::broke(const std::string& problem) {
  if (!problem.empty() && !std::exchange(broken_, true)) cli::say(problem + "; starting nothing new");
}

std::string Tally::counts() const {
  std::string text = sformat("{} ok", ok_);
  if (failed_ > 0) text += sformat(", {} failed", failed_);
  if (cancelled_ > 0) text += sformat(", {} cancelled", cancelled_);
  if (skipped_ > 0) text += sformat(", {} skipped", skipped_);
  return text;
}

int Tally::conclude() const {
  const bool all_ok = finished() == ok_;
  if (!all_ok) cli::say(counts());

  if (cancellation != 0) die_by(cancellation);
  if (reader_left_) die_by(SIGPIPE);
  return broken_ ? 3 : all_ok && !bad_input ? 0 : 1;
}

}  // namespace tu::run
