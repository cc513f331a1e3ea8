#include "model/policy.h"

#include <algorithm>
#include <utility>

namespace tu::run {

constexpr Micros kCentury = std::chrono::hours(24 * 366 * 100);

template <class Amount>
static void multiply(std::optional<Amount>& amount, double factor, Amount most) {
  if (!amount) return;
  const int64_t count = *amount / Amount(1);
  const int64_t grown = to_amount(static_cast<double>(count) * factor).value_or(kLargestAmount);
  amount = std::min(Amount(grown), most);
}

Decision after_attempt(const Attempt& attempt, Status status, double grow) {
  Decision decision{.skip = skipped_after(status, attempt.task.on_failure)};
  if (!is_failure(status) || !has_retries_left(attempt)) return decision;
  Attempt& retry = decision.retry.emplace(attempt);
  ++retry.number;
  retry.id.clear();
  Resources& request = retry.task.resources;
  if (status == Status::oom) {
    multiply(request.mem, grow, kLargestAmount);
    multiply(request.mem_limit, grow, kLargestAmount);
  } else if (status == Status::timeout) {
    multiply(request.time, grow, kCentury);
    multiply(request.timeout, grow, kCentury);
  }
  return decision;
}

void allow_for_loss(Attempt& attempt) {
  if (!std::exchange(attempt.has_been_lost, true)) ++attempt.task.retries;
}

Attempt resumed_attempt(Attempt first, const Record& last, double grow) {
  if (last.spec != spec_of(first.task) || first.task.retries == 0) return first;
  Attempt grown = as_recorded(std::move(first), last);
  const bool ran_out = last.status == Status::timeout || last.status == Status::oom;
  if (auto retry = ran_out ? after_attempt(grown, last.status, grow).retry : std::nullopt) return std::move(*retry);
  grown.number = 1;
  return grown;
}

Skip skipped_after(Status status, OnFailure on_failure) {
  if (status == Status::ok) return Skip::nothing;
  if (status == Status::skipped || on_failure == OnFailure::skip) return Skip::dependants;
  if (on_failure == OnFailure::kill && is_failure(status)) return Skip::running_too;
  return on_failure == OnFailure::ignore ? Skip::nothing : Skip::everything;
}

Attempt as_recorded(Attempt earlier, const Record& record) {
  if (record.attempt > earlier.number) earlier.id.clear();
  earlier.number = std::max(earlier.number, record.attempt.value_or(1));
  // The user may since have asked for more, or taken a limit off.
  const auto keep_growth = [&](auto Resources::*amount) {
    auto& asked = earlier.task.resources.*amount;
    if (asked) asked = std::max(asked, record.requested.*amount);
  };
  // The attempt had Slurm's default memory, and the peak that it reached is all that is known of that.
  const bool own_option =
      std::ranges::any_of(earlier.task.slurm_args, [](const std::string& word) { return word.starts_with("--mem"); });
  if (record.oom_kills && !earlier.task.resources.mem && !own_option) earlier.task.resources.mem = record.mem_bytes;
  keep_growth(&Resources::mem);
  keep_growth(&Resources::mem_limit);
  keep_growth(&Resources::time);
  keep_growth(&Resources::timeout);
  return earlier;
}

}  // namespace tu::run
