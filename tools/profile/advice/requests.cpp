// Finds the advice for one kind, by comparing what its tasks asked for with what they used.
#include <algorithm>
#include <unordered_map>

#include "advice/run_facts.h"
#include "terminal/columns.h"

namespace tu::profile {
namespace {

// The CPU time of a task shorter than this many microseconds is mostly the cost of starting it.
constexpr int64_t kShortestMeasured = 100'000;

class RequestAdviser {
 public:
  RequestAdviser(const RunFacts& facts, const Kind& kind, AdviceList& list) : facts_(facts), kind_(kind), list_(list) {}

  void cpus() {
    const int64_t asked = most([](const Item& item) { return item.cpu != kUnknown ? item.cpus : 0; });
    const double busiest = most([](const Item& item) { return cores_of(item); });
    if (most([](const Item& item) { return item.wall; }) < kShortestMeasured) return;
    const auto enough = std::max<int64_t>(std::llround(std::ceil(busiest * 1.1 - 0.15)), 1);
    const std::string use = sformat("{} used at most {:.1f} CPUs", kind_.name, busiest);
    if (asked >= 2 && enough <= asked / 2) {
      Advice& advice = add("idle_cpus", sformat("{} of the {} that it held. With --cpus {}", use, asked, enough),
                           1 - busiest / static_cast<double>(asked));
      const auto change = [enough](Amounts& needs) { needs.cpus = std::min(needs.cpus, enough); };
      finish_message(advice, kLacksCpus, change, " the rest are free for others");
    } else if (const int64_t counted_as = std::max<int64_t>(asked, 1);
               busiest > 1.5 * static_cast<double>(counted_as) && (asked > 0 || facts_.peak.slots > 1)) {
      add("oversubscribed",
          sformat("{} used up to {:.1f} CPUs, but counts as {}, so it crowds other tasks. Give it --cpus {}, or fewer "
                  "threads.",
                  kind_.name, busiest, counted_as, std::llround(busiest)),
          0.5);
    }
  }

  void memory() {
    const int64_t asked = most([](const Item& item) { return item.requested_mem; });
    const int64_t used = most([](const Item& item) { return item.mem; });
    const size_t killed = count([](const Item& item) { return item.status == Status::oom; });
    const size_t over = count([](const Item& item) {
      return item.requested_mem > 0 && item.mem > item.requested_mem + item.requested_mem / 10;
    });
    if (killed > 0) {
      add("memory_request",
          sformat("{} ran out of memory in {} of {}. Try --mem {}, and raise any --mem-limit.", kind_.name, killed,
                  attempts(), size_option(std::max(used + used / 4, 2 * asked))),
          1);
    } else if (over > 0) {
      add("memory_request",
          sformat("{} used up to {}, more than it asked for, in {} of {}. Give it --mem {}.", kind_.name,
                  size_cell(used), over, attempts(), size_option(used + used / 4)),
          0.5);
    } else if (used > 0 && count([](const Item& item) {
                             return item.mem > 0 && item.requested_mem > 2 * item.mem + 256 * kMiB;
                           }) > 0 &&
               asked > 2 * used) {
      const int64_t enough = used + used / 4;
      const int64_t waited = facts_.wait_for(kLacksMem);
      const std::string effect =
          waited > 0 ? sformat(" Tasks waited {} in all for memory, which left CPUs idle.", time_cell(waited)) : "";
      Advice& advice = add("memory_request",
                           sformat("{} asked for {} of memory and used at most {}.{} With --mem {}", kind_.name,
                                   size_cell(asked), size_cell(used), effect, size_option(enough)),
                           1 - static_cast<double>(enough) / static_cast<double>(asked));
      finish_message(
          advice, kLacksMem, [enough](Amounts& needs) { needs.mem = std::min(needs.mem, enough); },
          " the rest is free for others");
    }
  }

  void time() {
    constexpr int64_t kMinute = 60'000'000;
    const int64_t asked = most([](const Item& item) { return item.requested_time; });
    const int64_t longest = most([](const Item& item) { return item.wall; });
    const size_t killed = count([](const Item& item) { return item.status == Status::timeout; });
    const bool all_succeeded = count([](const Item& item) { return !counts_as_success(item.status); }) == 0;
    if (killed > 0) {
      add("time_request",
          sformat("{} ran out of time in {} of {}. Try --time {}, and raise any --timeout.", kind_.name, killed,
                  attempts(), time_option(2 * longest)),
          1);
    } else if (asked > 0 && longest > asked + asked / 4 + kShortestMeasured) {
      add("time_request",
          sformat("{} took up to {}, but says {}, which misorders a graph and ends a job. Give it --time {}.",
                  kind_.name, time_cell(longest), time_cell(asked), time_option(longest + longest / 2)),
          0.3);
    } else if (all_succeeded && asked > 4 * longest && asked > longest + 5 * kMinute) {
      add("time_request",
          sformat("{} asked for {} and took at most {}. With --time {} Slurm can start it sooner.", kind_.name,
                  time_cell(asked), time_cell(longest), time_option(longest + longest / 2)),
          0.1);
    }
  }

  void gpus() {
    double held = 0;
    double busy = 0;
    for (const size_t task : kind_.tasks) {
      const Item& item = facts_.item(task);
      if (item.gpu_time == kUnknown) continue;
      held += item.gpu_time_held();
      busy += static_cast<double>(item.gpu_time);
    }
    const bool shares = count([](const Item& item) { return item.requested_gpu_mem != kUnknown; }) > 0;
    const int64_t memory = most([](const Item& item) { return item.gpu_mem; });
    if (held < kShortestMeasured || busy > 0.3 * held || (shares && memory != 0)) return;
    const std::string use = sformat("{} kept its GPUs busy for {} of the time", kind_.name, percent_cell(busy / held));
    add("idle_gpu",
        memory == 0  ? kind_.name + " held a GPU and never used it. See that it finds the GPU, or take --gpus off."
        : memory > 0 ? sformat("{}, in at most {}. With --gpu-mem {} several can share a card.", use, size_cell(memory),
                               size_option(memory + memory / 4))
                     : use + ". Feed it faster, with more --cpus, or share the card with --gpu-mem.",
        1 - busy / held);
  }

  void retries() {
    std::unordered_map<Node, int> last_attempts;
    for (const size_t task : kind_.tasks) {
      int& last = last_attempts[facts_.item(task).name];
      last = std::max(last, facts_.item(task).attempt);
    }
    std::vector<size_t> repeated;
    int64_t lost = 0;
    std::string_view reason;
    for (const size_t task : kind_.tasks) {
      const Item& item = facts_.item(task);
      if (!is_failure(item.status) || item.attempt == last_attempts[item.name]) continue;
      repeated.push_back(task);
      lost = capped_sum(lost, item.wall);
      reason = split(facts_.history.text(item.message), '\n').front();
    }
    if (repeated.empty() || (lost < facts_.run.work / 20 && repeated.size() * 5 < kind_.tasks.size())) return;
    Advice& advice =
        add("retries",
            sformat("{} failed and was repeated in {} of {}, which cost {}{}. Without those", kind_.name,
                    repeated.size(), attempts(), time_cell(lost), reason.empty() ? "" : sformat(" ({})", reason)),
            static_cast<double>(lost) / static_cast<double>(std::max<int64_t>(kind_.work, 1)));
    const auto without_them = [&] {
      Replay changed = facts_.replay;
      for (const size_t task : repeated) changed.times[task] = {};
      return changed;
    };
    if (!facts_.matters(Micros(lost)) || !facts_.add_gain(advice, without_them(), facts_.capacity))
      advice.message += " it needs no --retries";
    advice.message += ". `profile errors` has the causes.";
  }

 private:
  static double cores_of(const Item& item) {
    const bool is_measured = item.cpu != kUnknown && item.wall >= kShortestMeasured;
    return is_measured ? static_cast<double>(item.cpu) / static_cast<double>(item.wall) : 0;
  }

  template <class Figure>
  std::invoke_result_t<Figure, Item> most(const Figure& figure) const {
    auto largest = figure(facts_.item(kind_.tasks[0]));
    for (const size_t task : kind_.tasks) largest = std::max(largest, figure(facts_.item(task)));
    return largest;
  }

  size_t count(const auto& is_meant) const {
    return std::ranges::count_if(kind_.tasks, [&](size_t task) { return is_meant(facts_.item(task)); });
  }

  std::string attempts() const { return counted(kind_.tasks.size(), "attempt"); }

  // `waste` is a share of the kind's own work.
  Advice& add(const std::string& type, const std::string& message, double waste) {
    const double share = static_cast<double>(kind_.work) / static_cast<double>(std::max<int64_t>(facts_.run.work, 1));
    return list_.emplace_back(Advice{.type = type, .kind = kind_.name, .message = message, .waste = waste * share});
  }

  // Ends the advice with the gain of a replay, if tasks waited for what the smaller request frees, and else with
  // `otherwise`. The replay has a slot for each CPU, as run-task has by default.
  void finish_message(Advice& advice, int shortage, const auto& change, std::string_view otherwise) const {
    Advice with_gain = advice;
    Amounts capacity = facts_.capacity;
    capacity.slots = std::max<int64_t>({capacity.slots, facts_.cpus_allowed, facts_.peak.cpus});
    with_gain.message += sformat(" and -j{}", capacity.slots);
    if (facts_.matters(Micros(kind_.work)) && facts_.wait_for(shortage) > 0) {
      Replay changed = facts_.replay;
      for (const size_t task : kind_.tasks) change(changed.estimates[task].needs);
      if (facts_.add_gain(with_gain, changed, capacity)) advice = with_gain;
    }
    advice.message += sformat("{}.", advice.gain ? "" : otherwise);
  }

  const RunFacts& facts_;
  const Kind& kind_;
  AdviceList& list_;
};

}  // namespace

void advise_on_requests(const RunFacts& facts, const Kind& kind, AdviceList& list) {
  RequestAdviser requests(facts, kind, list);
  requests.cpus();
  requests.memory();
  requests.time();
  requests.gpus();
  requests.retries();
}

}  // namespace tu::profile
