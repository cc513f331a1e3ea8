// The order in which the engine starts a graph's tasks, on an invented clock.
#include "engine/engine.h"
#include "sources/forecast.h"
#include "support.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

struct Simulated {
  std::vector<Micros> starts;
  Micros end{};
};

// Has each task succeed in just its time, checking at each start that the machine is not overbooked.
class Simulation : public Source, public Executor {
 public:
  Simulation(Dependencies& graph, const Amounts& capacity) : graph_(graph), capacity_(capacity) {}

  std::vector<ReadyTask> take_ready() override { return graph_.take_ready(); }
  Attempt first_attempt(TaskId /*task*/) const override { return {}; }
  std::vector<TaskId> finish(TaskId task, const Outcome& /*outcome*/, Skip /*skip*/) override {
    graph_.release(task);
    return {};
  }

  void start(TaskId task, Attempt /*attempt*/) override {
    used_.add(graph_.estimates()[task].needs);
    EXPECT_TRUE(used_.fits_in(capacity_));
    result.starts[task] = result.end;
    ends_.emplace(result.end + graph_.estimates()[task].time, task);
  }
  std::vector<Report> wait(std::vector<int> /*also*/, int /*timeout_ms*/) override {
    const auto first = ends_.extract(ends_.begin());
    result.end = first.key();
    used_.add(graph_.estimates()[first.mapped()].needs, -1);
    return {{.task = first.mapped(), .outcome = {Status::ok}}};
  }

  Simulated result;

 private:
  Dependencies& graph_;
  Amounts capacity_;
  Amounts used_;
  std::multimap<Micros, TaskId> ends_;
};

Simulated simulate(const Edges& edges, const std::vector<Estimate>& entries, const Amounts& capacity) {
  const Adjacency successors(static_cast<Node>(entries.size()), edges);
  Dependencies graph(successors, entries);
  Simulation simulation(graph, capacity);
  simulation.result.starts.assign(entries.size(), Micros(-1));
  Log log = Log::open("/dev/null");
  EXPECT_EQ(run_to_the_end({simulation, simulation, capacity, {}, log}).finished, entries.size());
  return simulation.result;
}

TEST(Scheduler, ATaskStartsAsSoonAsItsOwnPrerequisitesAreDone) {
  const Simulated run = simulate({{1, 2}}, {{{1}, 10s}, {{1}, 1s}, {{1}, 1s}}, {2});
  EXPECT_EQ(run.starts[2], 1s);
}

TEST(Scheduler, NoEdgeIsViolatedAndNothingOverbookedInRandomGraphs) {
  for (unsigned seed = 0; seed < 41; ++seed) {
    Dice dice(seed);
    const Node size = seed == 40 ? 100'000 : 2 + dice.below(200);
    std::vector<Estimate> entries;
    Edges edges;
    for (Node task = 0; task < size; ++task) {
      entries.push_back({{1, dice.below(5), dice.below(3), dice.below(100)}, Micros(1 + dice.below(1000))});
      for (size_t left = task > 0 ? dice.below(3) : 0; left > 0; --left) edges.push_back({dice.below(task), task});
    }
    const Simulated run = simulate(edges, entries, {6, 8, 2, 200});
    for (const Edge& edge : edges)
      ASSERT_GE(run.starts[edge.to], run.starts[edge.from] + entries[edge.from].time) << seed;
  }
}

TEST(Scheduler, TheHeaviestPathGoesFirst) {
  std::vector<Estimate> entries(8, {{1}, 1s});
  entries.push_back({{1}, 8s});
  EXPECT_EQ(simulate({}, entries, {2}).end, 8s);
}

TEST(Scheduler, SmallTasksDoNotStarveALargeOne) {
  // The large task becomes ready while small ones hold the CPUs, and many more small ones wait.
  std::vector<Estimate> entries{{{1, 1}, 1s}, {{1, 4}, 10s}};
  for (int i = 0; i < 100; ++i) entries.push_back({{1, 1}, 2s + 1ms * i});
  EXPECT_LT(simulate({{0, 1}}, entries, {4, 4}).starts[1], 3s);
}

TEST(Scheduler, ATaskThatWaitsForAGpuDoesNotHoldUpThoseThatNeedNone) {
  const Simulated run = simulate({}, {{{1, 0, 1}, 10s}, {{1, 0, 1}, 10s}, {{1}, 1s}}, {2, 0, 1});
  EXPECT_EQ(run.starts[2], 0s);
}

TEST(Forecast, ScalesWhatIsLeftByThePaceSoFar) {
  const Adjacency successors(5, {});
  const Dependencies graph(successors, std::vector<Estimate>(5, {{1}}));
  Forecast forecast(graph);
  const Clock::time_point start;
  forecast.started(0, start);
  EXPECT_EQ(forecast.time_left(start), std::nullopt);
  forecast.ended(0, start + 10s);
  EXPECT_EQ(forecast.time_left(start + 10s), 40s);
}

}  // namespace
}  // namespace tu::run
