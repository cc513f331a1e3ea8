#include "driver/skip_records.h"

#include "base/text.h"

namespace tu::run {
namespace {

Record skip_record(const Job& job, const Settings& settings, std::string type, std::string message) {
  Record record = blank_record(job, settings);
  record.set_outcome(Status::skipped, std::move(type), std::move(message));
  record.noted = since_epoch();
  return record;
}

std::string failure_of(std::string_view cause) { return quote(cause) + ", which did not succeed"; }

}  // namespace

Record dependant_record(const Job& job, const Settings& settings, std::string_view cause) {
  return skip_record(job, settings, "dependency", "it depends on " + failure_of(cause));
}

Record stopped_record(const Job& job, const Settings& settings, std::string_view cause) {
  return skip_record(job, settings, "stopped",
                     "the run was stopped" + (cause.empty() ? "" : " by " + failure_of(cause)));
}

void record_skips(Scheduler& scheduler, const Plan& plan, std::unordered_map<Node, Job>& retries,
                  const Settings& settings, Log& log, Tally& tally) {
  const std::vector<Scheduler::Skip> skips = scheduler.take_skips();
  tally.skipped(skips.size());
  std::string lines;
  // A log that has failed would send them all to stderr, where they would bury the records that matter.
  for (size_t i = 0; i < skips.size() && !tally.broken(); ++i) {
    const Scheduler::Skip& skip = skips[i];
    const std::string_view cause = skip.cause != kNoNode ? plan.name(skip.cause) : std::string_view();
    auto retried = retries.extract(skip.task);
    const Job job = retried ? retried.mapped() : Job{plan.task(skip.task)};
    append_record(lines,
                  skip.is_dependant ? dependant_record(job, settings, cause) : stopped_record(job, settings, cause));
    if (lines.size() > 60'000 || i + 1 == skips.size()) tally.broke(log.append_lines(std::exchange(lines, "")));
  }
}

}  // namespace tu::run
