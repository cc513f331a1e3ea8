#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "observer/folding.h"
#include "observer/path_walk.h"
#include "resume/output_map.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

namespace fs = std::filesystem;

std::string random_path(std::mt19937& random, const Strings& names, size_t most_parts) {
  std::string path;
  for (size_t parts = 1 + random() % most_parts; parts > 0; --parts) path += '/' + names[random() % names.size()];
  return path;
}

TEST(Folding, CoversEveryPathOnceWithinTheLimit) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::set<std::string> distinct;
    for (size_t count = random() % 200; count > 0; --count)
      distinct.insert(random_path(random, {"a", "a.b", "a-", "b", "c"}, 4));
    std::vector<std::string_view> paths(distinct.begin(), distinct.end());
    std::ranges::sort(paths, comes_before);
    const size_t limit = 1 + random() % 100;
    const std::vector<Fold> folds = fold_paths(paths, limit);
    ASSERT_LE(folds.size(), limit) << seed;
    if (paths.size() <= limit) {
      ASSERT_EQ(folds.size(), paths.size()) << seed;
    }
    size_t next = 0;
    for (const Fold& fold : folds) {
      ASSERT_EQ(fold.first, next) << seed;
      for (; next < fold.end; ++next)
        ASSERT_TRUE(paths[next] == fold.path || (fold.is_a_directory && is_inside(paths[next], fold.path))) << seed;
    }
    ASSERT_EQ(next, paths.size()) << seed;
  }
}

TEST(Folding, KeepsAFewFilesExactBesideMany) {
  Strings all{"/p/model.py", "/p/settings/a.yaml"};
  for (int i = 0; i < 100; ++i) all.push_back(sformat("/p/data/{}.png", i));
  std::vector<std::string_view> paths(all.begin(), all.end());
  std::ranges::sort(paths, comes_before);
  Strings kept;
  for (const Fold& fold : fold_paths(paths, 10)) kept.emplace_back(fold.path);
  EXPECT_EQ(kept, (Strings{"/p/data", "/p/model.py", "/p/settings/a.yaml"}));
}

TEST(PathWalk, ArrivesWhereTheKernelDoes) {
  const std::string top = fs::canonical(testing::TempDir()) / sformat("walk-{}", getpid());
  fs::create_directories(top + "/a/b");
  std::ofstream(top + "/a/file").put('x');
  fs::create_directory_symlink("a/b", top + "/down");
  fs::create_directory_symlink("..", top + "/a/b/up");
  fs::create_directory_symlink(top + "/down", top + "/a/whole");
  fs::create_symlink("loop", top + "/loop");
  std::mt19937 random(1);
  int found = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string path =
        top + random_path(random, {"a", "b", "file", "down", "up", "whole", "loop", "..", ".", ""}, 5);
    std::error_code absent;
    const std::string real = fs::canonical(path, absent);
    const Walk walk = walk_path(path, true);
    if (absent) continue;
    ++found;
    ASSERT_EQ(walk.path, real) << path;
  }
  EXPECT_GT(found, 1000);
  EXPECT_EQ(walk_path(top + "/a/whole/up/file", true).links,
            (Strings{top + "/a/whole", top + "/down", top + "/a/b/up"}));
  EXPECT_EQ(walk_path(top + "/down/up", false).path, top + "/a/b/up");
  EXPECT_EQ(walk_path(top + "/down/absent/deeper", true).path, top + "/a/b/absent/deeper");
  fs::remove_all(top);
}

TEST(OutputMap, KnowsWhichTaskDependsOnWhich) {
  constexpr int kTasks = 25;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    OutputMap::Content content;
    std::vector<std::set<int>> ancestors(kTasks);
    for (int task = 0; task < kTasks; ++task) {
      content.tasks.push_back({std::to_string(task)});
      for (int before = 0; before < task; ++before) {
        if (random() % 10 != 0) continue;
        content.tasks.back().prerequisites.push_back(before);
        ancestors[task].insert(before);
        ancestors[task].insert(ancestors[before].begin(), ancestors[before].end());
      }
    }
    const OutputMap graph(content);
    for (int question = 0; question < 1000; ++question) {
      const int task = static_cast<int>(random() % kTasks);
      const int other = static_cast<int>(random() % kTasks);
      ASSERT_EQ(graph.depends_on(std::to_string(task), std::to_string(other)), ancestors[task].contains(other)) << seed;
    }
  }
}

TEST(OutputMap, FindsTheEdgeThatAReaderLacks) {
  const OutputMap graph(
      {{{"maker", {}, {"out/a", "tree"}}, {"follower", {0}}, {"stranger"}, {"later", {2}, {"final"}}}});
  const auto path_lacked = [&graph](const std::string& name, const Observation& observed) {
    return graph.missing_edge({.name = name}, observed).value_or(OutputMap::MissingEdge()).path;
  };
  EXPECT_EQ(path_lacked("stranger", {.read = {{"out/a"}}}), "out/a");
  EXPECT_EQ(path_lacked("follower", {.read = {{"out/a"}}}), "");
  EXPECT_EQ(path_lacked("stranger", {.read = {{"tree/inner"}}}), "tree/inner");
  EXPECT_EQ(path_lacked("stranger", {.read = {{"out/raw"}}}), "");
  EXPECT_EQ(path_lacked("stranger", {.read = {{.path = "out", .listing = "of many files"}}, .suffixes = {""}}), "out");
  EXPECT_EQ(path_lacked("stranger", {.read = {{.path = "out", .listing = "of many files"}}, .suffixes = {".csv"}}), "");
  EXPECT_EQ(path_lacked("stranger", {.listed = {{"tree"}}}), "tree");
  EXPECT_EQ(path_lacked("stranger", {.absent = {"tree/meta"}, .listed = {{"."}, {"tree"}}}), "");
  EXPECT_EQ(path_lacked("stranger", {.absent = {"tree"}, .listed = {{"."}}}), "tree");
  EXPECT_EQ(path_lacked("stranger", {.absent = {"tree/__init__.py"}}), "");
  EXPECT_EQ(path_lacked("stranger", {.absent = {"out/a"}}), "out/a");
  EXPECT_EQ(path_lacked("stranger", {.absent = {"final"}}), "");
  EXPECT_EQ(path_lacked("stranger", {.examined = {{"out/a"}}}), "out/a");
  EXPECT_EQ(path_lacked("stranger", {.examined = {{"out/a"}}, .listed = {{"out"}}}), "");
}

}  // namespace
}  // namespace tu::run
