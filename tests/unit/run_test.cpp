#include <filesystem>
#include <map>
#include <numeric>

#include "base/fd.h"
#include "base/format.h"
#include "base/paths.h"
#include "driver/forecast.h"
#include "expand.h"
#include "lease/topology.h"
#include "make_recipes.h"
#include "plain_command.h"
#include "probe/discover.h"
#include "supervisor/sample_series.h"
#include "support.h"
#include "task/scheduler.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

struct Simulated {
  std::vector<Micros> starts;
  Micros end{};
};

// Runs the tasks on an invented clock, checking at each start that the machine is not overbooked.
Simulated simulate(const Edges& edges, const std::vector<Entry>& entries, const Amounts& capacity) {
  const Adjacency successors(static_cast<Node>(entries.size()), edges);
  Scheduler scheduler(successors, entries, capacity);
  Simulated result{std::vector<Micros>(entries.size(), Micros(-1))};
  Amounts used;
  scheduler.play(
      [&](Node task, Micros now) {
        used.add(entries[task].needs);
        EXPECT_TRUE(used.fits_in(capacity));
        result.starts[task] = now;
      },
      [&](Node task, Micros now) {
        used.add(entries[task].needs, -1);
        result.end = now;
      });
  EXPECT_EQ(scheduler.unfinished(), 0U);
  return result;
}

TEST(Scheduler, ATaskStartsAsSoonAsItsOwnPrerequisitesAreDone) {
  const Simulated run = simulate({{1, 2}}, {{{1}, 10s}, {{1}, 1s}, {{1}, 1s}}, {2});
  EXPECT_EQ(run.starts[2], 1s);
}

TEST(Scheduler, NoEdgeIsViolatedAndNothingOverbookedInRandomGraphs) {
  for (unsigned seed = 0; seed < 41; ++seed) {
    Dice dice(seed);
    const Node size = seed == 40 ? 100'000 : 2 + dice.below(200);
    std::vector<Entry> entries;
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
  std::vector<Entry> entries(8, {{1}, 1s});
  entries.push_back({{1}, 8s});
  EXPECT_EQ(simulate({}, entries, {2}).end, 8s);
}

TEST(Scheduler, SmallTasksDoNotStarveALargeOne) {
  // The large task becomes ready while small ones hold the CPUs, and many more small ones wait.
  std::vector<Entry> entries{{{1, 1}, 1s}, {{1, 4}, 10s}};
  for (int i = 0; i < 100; ++i) entries.push_back({{1, 1}, 2s + 1ms * i});
  EXPECT_LT(simulate({{0, 1}}, entries, {4, 4}).starts[1], 3s);
}

TEST(Scheduler, ATaskThatWaitsForAGpuDoesNotHoldUpThoseThatNeedNone) {
  const Simulated run = simulate({}, {{{1, 0, 1}, 10s}, {{1, 0, 1}, 10s}, {{1}, 1s}}, {2, 0, 1});
  EXPECT_EQ(run.starts[2], 0s);
}

TEST(Forecast, ScalesWhatIsLeftByThePaceSoFar) {
  const Adjacency successors(5, {});
  Scheduler scheduler(successors, std::vector<Entry>(5, {{1}}), {1});
  Forecast forecast(scheduler, false);
  const Clock::time_point start;
  scheduler.start(*scheduler.peek());
  forecast.started(0, start);
  EXPECT_EQ(forecast.time_left(start), std::nullopt);
  forecast.ended(0, start + 10s);
  EXPECT_EQ(forecast.time_left(start + 10s), 40s);
}

// Two sockets of four cores, where CPU n and CPU n + 8 share a core, and two GPUs on each socket.
Topology two_sockets() {
  setenv("HWLOC_XMLFILE", TEST_DATA "/topology-2socket-4gpu.xml", 1);
  Topology topology = discover(true);
  unsetenv("HWLOC_XMLFILE");
  return topology;
}

TEST(Topology, CpusAreWholeCoresOnOneNodeNearTheGpu) {
  using Cpus = std::vector<int>;
  const Topology machine = two_sockets();
  ASSERT_EQ(machine.gpus.size(), 4U);
  Cpus free(16);
  std::iota(free.begin(), free.end(), 0);
  const Cpus near{machine.node_of_gpu("3")};
  EXPECT_EQ(choose_cpus(machine, free, 4, {}), (Cpus{0, 1, 8, 9}));
  EXPECT_EQ(choose_cpus(machine, free, 4, near), (Cpus{4, 5, 12, 13}));
  EXPECT_EQ(choose_cpus(machine, free, 10, near), (Cpus{0, 4, 5, 6, 7, 8, 12, 13, 14, 15}));
  std::erase(free, 1);
  EXPECT_EQ(choose_cpus(machine, free, 1, {}), (Cpus{9}));
  EXPECT_EQ(choose_cpus(machine, free, 3, {}), (Cpus{0, 8, 9}));
  EXPECT_EQ(choose_cpus(machine, free, 8, {}), (Cpus{4, 5, 6, 7, 12, 13, 14, 15}));
}

TEST(Discovery, MigDevicesTakeTheirGpusPlace) {
  const auto gpus = parse_nvidia_list(
      "GPU 0: A100 (UUID: GPU-a)\n  MIG 1g.5gb Device 0: (UUID: MIG-x)\n"
      "  MIG 1g.5gb Device 1: (UUID: MIG-y)\nGPU 1: A100 (UUID: GPU-b)\n",
      std::vector{0, 1});
  std::string found;
  for (const auto& gpu : gpus) found += sformat("{}@{} ", gpu.name, gpu.node);
  EXPECT_EQ(found, "MIG-x@0 MIG-y@0 1@1 ");
}

TEST(Discovery, AmdGpusAreTheDriversNodesWhoseDeviceOpens) {
  const std::string root = testing::TempDir() + "taskutils-amd-" + std::to_string(getpid());
  const auto put = [&root](const std::string& path, std::string_view content) {
    make_directories(root + path.substr(0, path.rfind('/')));
    write_all(open_file(root + path, O_WRONLY | O_CREAT).get(), content, path);
  };
  for (int node = 0; node < 3; ++node) {
    put(sformat("/sys/class/kfd/kfd/topology/nodes/{}/properties", node),
        sformat("simd_count {}\ndrm_render_minor {}\n", node * 100, 127 + node));
  }
  put("/dev/dri/renderD129", "");
  put("/sys/class/drm/renderD129/device/numa_node", "1\n");
  const auto gpus = find_amd_gpus(root);
  std::filesystem::remove_all(root);
  ASSERT_EQ(gpus.size(), 1U);
  EXPECT_EQ(sformat("{}@{}", gpus[0].name, gpus[0].node), "0@1");
}

TEST(Recipes, OnlyWhatMakeWouldRunItselfIsSplit) {
  EXPECT_EQ(plain_command("cc -DX=1 'a b' c\\ d \\\n e ''"), (Strings{"cc", "-DX=1", "a b", "c d", "e", ""}));
  for (const char* recipe : {"A=1 cc", "cd x", "a | b", "echo \"x\"", "echo 'x", "rm *.o"})
    EXPECT_EQ(plain_command(recipe), Strings()) << recipe;
}

TEST(Samples, StayFewOverAWeekAndKeepThePeak) {
  SampleSeries series;
  for (Micros at = 0s; at < 24h * 7; at += 200ms) series.add({at, at == 100h ? 999 : 1, at});
  EXPECT_LE(series.samples().size(), SampleSeries::kMost);
  EXPECT_GT(series.samples().size(), SampleSeries::kMost / 2);
  EXPECT_EQ(std::ranges::count(series.samples(), 999, &Sample::mem_bytes), 1);
  EXPECT_EQ(series.samples().back().at, 24h * 7 - 200ms);
}

TEST(Expand, ANameIsTextInAnArgumentAndRefusedAsCode) {
  EXPECT_EQ(expand_command({"gcc", "-c", "{}.c"}, "a b;c"), (Strings{"gcc", "-c", "a b;c.c"}));
  EXPECT_EQ(expand_command({"sh", "-c", "echo \"$1\"", "sh", "{}"}, "$(x)").back(), "$(x)");
  EXPECT_EQ(expand_command({"sh", "-c", "cat {}"}, "d/a-1.txt").back(), "cat d/a-1.txt");
  for (const Strings& words :
       {Strings{"sh", "-c", "cat {}"}, Strings{"env", "bash", "-o", "pipefail", "-ec", "--", "cat {}"},
        Strings{"bash", "+e", "-O", "extglob", "-c", "cat {}"}, Strings{"flock", "x.lock", "-c", "cat {}"},
        Strings{"python3", "-c", "f('{}')"}}) {
    EXPECT_THROW(expand_command(words, "a;b"), Error) << words[0];
  }
}

TEST(Expand, ANameCannotLeadARedirectionOutOfItsDirectory) {
  EXPECT_EQ(expand_path("../logs/{}.out", "a/b"), "../logs/a/b.out");
  EXPECT_THROW(expand_path("logs/{}.out", "../a"), Error);
  EXPECT_THROW(expand_path("{}.out", "/etc/a"), Error);
  EXPECT_THROW(expand_path("logs/.{}/x", "."), Error);
}

}  // namespace
}  // namespace tu::run
