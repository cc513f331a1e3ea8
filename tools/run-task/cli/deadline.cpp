#include "cli/deadline.h"

#include <algorithm>

#include "error/error.h"
#include "slurm/client.h"
#include "sys/environment.h"
#include "text/timestamps.h"

namespace tu::run {

constexpr int64_t kYear3000 = 32'503'680'000;

// squeue comes first, since the variable does not follow a change to the job's limit.
static Micros end_of_the_allocation() {
  const std::string job = env_or("SLURM_JOB_ID");
  if (job.empty()) throw usage_error("'slurm' means the end of the allocation, and this is outside one");
  const std::string answer = command_client()->end_time(job);
  if (is_one_of(answer, {"NONE", "Unknown", "N/A"})) return std::chrono::seconds(kYear3000);
  const auto end = to_integer(answer) ? to_integer(answer) : env_integer("SLURM_JOB_END_TIME");
  if (!end)
    throw Error(ErrorKind::system, sformat("squeue does not say when job {} ends; give a time or a duration", job));
  // Some time is left for what the script does next, such as submitting itself again.
  const Micros limit = std::chrono::seconds(std::clamp<int64_t>(*end, 0, kYear3000));
  return limit - std::clamp<Micros>((limit - since_epoch()) / 10, std::chrono::seconds(0), std::chrono::seconds(15));
}

static std::optional<Micros> moment_in(std::string_view text) {
  if (text.starts_with('@')) return std::chrono::seconds(parse_integer(text.substr(1), 0, kYear3000));
  return to_timestamp(text);
}

Micros parse_deadline(const std::string& text) {
  const auto moment = text == "slurm" ? end_of_the_allocation() : moment_in(text);
  // The steady clock counts nanoseconds, and cannot reach much further.
  const Micros furthest = since_epoch() + std::chrono::hours(24 * 366 * 100);
  return std::min(moment ? *moment : since_epoch() + parse_duration(text, Bare::allowed), furthest);
}

}  // namespace tu::run
