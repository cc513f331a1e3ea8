#include <filesystem>
#include <map>
#include <numeric>

#include "make/recipes.h"
#include "model/expand.h"
#include "probe/probe.h"
#include "supervisor/meter.h"
#include "support.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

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

Task expanded(const Task& defaults, const std::string& name) {
  Task task = defaults;
  task.name = name;
  expand_defaults(task, defaults);
  return task;
}

Strings expand_command(const Strings& words, const std::string& name) {
  return expanded({.cmd = {words}}, name).cmd.words;
}

std::string expand_path(const std::string& path, const std::string& name) {
  return expanded({.stdout_path = path}, name).stdout_path;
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
