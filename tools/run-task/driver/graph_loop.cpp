#include "driver/graph_loop.h"

#include <unistd.h>

#include "base/format.h"
#include "cli/progress.h"
#include "driver/forecast.h"
#include "driver/skip_records.h"
#include "driver/slots.h"

namespace tu::run {
namespace {

class GraphLoop {
 public:
  explicit GraphLoop(GraphSetup& setup)
      : setup_(setup), scheduler_(setup.scheduler), total_(scheduler_.unfinished()), ready_since_(setup.plan.size()) {
    setup.settings.erase_progress = progress_.enabled();
  }

  Tally run() {
    while (scheduler_.unfinished() > 0) {
      const int awaited = start_what_fits() ? -1 : setup_.jobserver->fd();
      const int patience = progress_.enabled() ? static_cast<int>(cli::Progress::kInterval.count()) : -1;
      for (Slots::Ended& ended : slots_.wait({&awaited, 1}, slots_.running() > 0 ? patience : 0)) settle(ended);
      tally_.cancellation = slots_.cancellation();
      if (!tally_.may_start_more()) scheduler_.stop();
      record_skips(scheduler_, setup_.plan, retries_, setup_.settings, setup_.log, tally_);
      if (progress_.due()) show_progress();
    }
    return tally_;
  }

 private:
  // False if a task is waiting for one of make's slots.
  bool start_what_fits() {
    const Clock::time_point now = Clock::now();
    for (const Node task : scheduler_.take_newly_ready()) ready_since_[task] = now;
    while (const auto task = scheduler_.peek()) {
      if (setup_.jobserver != nullptr && !setup_.jobserver->hold(slots_.running() + 1)) return false;
      auto retried = retries_.extract(*task);
      Job job = retried ? std::move(retried.mapped()) : Job{setup_.plan.task(*task)};
      job.waited = micros(now - ready_since_[*task]);
      try {
        slots_.start(*task, setup_.steps != nullptr ? setup_.steps->begin(*task, std::move(job)) : std::move(job));
      } catch (const Error& error) {
        tally_.broke(error.what());
        break;
      }
      scheduler_.start(*task);
      forecast_.started(*task, now);
    }
    if (setup_.jobserver != nullptr) setup_.jobserver->keep_only(slots_.running());
    return true;
  }

  void settle(Slots::Ended& ended) {
    const auto task = static_cast<Node>(ended.ticket);
    if (setup_.steps != nullptr) std::tie(ended.job, ended.outcome) = setup_.steps->end(task, ended.outcome);
    forecast_.ended(task, Clock::now());
    tally_.cancellation = slots_.cancellation();
    if (tally_.settle(ended.job, ended.outcome, setup_.settings, !scheduler_.stopped())) {
      scheduler_.retry(task, ended.job.task.resources.mem.value_or(0));
      retries_.emplace(task, std::move(ended.job));
    } else {
      // Whoever waits for this task has been told that another attempt follows.
      if (!tally_.broken() && prepare_retry(ended.job, ended.outcome.status, setup_.settings.retry_grow)) {
        tally_.broke(setup_.log.append(stopped_record(ended.job, setup_.settings)));
      }
      scheduler_.finish(task, ended.outcome.status == Status::ok);
    }
  }

  void show_progress() {
    const auto left = forecast_.time_left(Clock::now());
    progress_.show(sformat("{}/{} done ({}), {} running{}", tally_.finished(), total_, tally_.counts(),
                           slots_.running(), left ? sformat(", about {} left", human_duration(*left)) : ""));
  }

  GraphSetup& setup_;
  Scheduler& scheduler_;
  size_t total_;
  // Records that go to the terminal are progress enough.
  cli::Progress progress_{isatty(setup_.log.fd()) == 0};
  Slots slots_{setup_.settings, setup_.steps != nullptr ? setup_.steps->nowhere() : setup_.log};
  Tally tally_;
  Forecast forecast_{scheduler_, setup_.times_are_stated};
  std::vector<Clock::time_point> ready_since_;
  std::unordered_map<Node, Job> retries_;
};

}  // namespace

Tally run_to_the_end(GraphSetup setup) { return GraphLoop(setup).run(); }

}  // namespace tu::run
