// Plays each row of data/scenarios.tsv in each mode that takes its options.
#include "fakes.h"

namespace tu::run {
namespace {

struct Scenario {
  std::string mode;
  std::string name;
  std::string options;
  std::string script;
  std::string records;
  std::string dependant;
  std::string other;
  std::string result;
};

std::vector<Scenario> scenarios() {
  std::vector<Scenario> all;
  TextInput table(TEST_DATA "/scenarios.tsv");
  while (const auto line = table.next_line()) {
    if (line->starts_with('#')) continue;
    const auto views = split(*line, '\t');
    const Strings row(views.begin(), views.end());
    for (const std::string mode : {"single", "graph", "map", "steps", "jobs"}) {
      if (mode == "single" && mentions(row.at(1), {"--on-failure"})) continue;
      if (mode == "map" && mentions(row[1], {"--resume"})) continue;
      all.push_back({mode, row[0], row[1], row.at(2), row.at(3), row.at(4), row.at(5), row.at(6)});
    }
  }
  return all;
}

class EveryMode : public ModeTest, public testing::WithParamInterface<Scenario> {
 protected:
  Tally run_map_of_three(const std::string& options) {
    replace_file("buffers", "1\na1\nb1\nc");
    const Fd own_stdin = duplicate(STDIN_FILENO);
    dup2(open_file("buffers", O_RDONLY).get(), STDIN_FILENO);
    testing::internal::CaptureStdout();
    Tally tally = run_map(options_of("--map -j1 " + options + " true"), scripted(scripts));
    printed = testing::internal::GetCapturedStdout();
    dup2(own_stdin.get(), STDIN_FILENO);
    return tally;
  }

  bool succeeds(const std::string& mode, const std::string& options) {
    if (mode == "single") {
      const Options parsed = options_of("--name 0 " + options + " true");
      return run_single({parsed.task, parsed.settings, parsed.log}, scripted(scripts)) == 0;
    }
    if (mode == "steps") {
      setenv("SLURM_JOB_ID", "1", 1);
      setenv("SLURM_JOB_CPUS_PER_NODE", "2", 1);
    }
    const std::string graph = sformat("--graph tasks -j1 {} {} true", mode == "steps" ? "--slurm" : "", options);
    const Tally tally = mode == "map"    ? run_map_of_three(options)
                        : mode == "jobs" ? run_as_jobs("--wait -j1 " + options)
                                         : run_graph(options_of(graph), scripted(scripts), slurm);
    return tally.ended.at(Status::ok) == tally.finished && !tally.is_interrupted();
  }
};

TEST_P(EveryMode, FollowsThePolicy) {
  const Scenario& scenario = GetParam();
  replace_file("tasks", R"({"name":"0"}
                           {"name":"1","deps":["0"]}
                           {"name":"2"})");
  for (const std::string_view word : split(scenario.script, ' ')) scripts["0"].push_back(status_named(word));
  if (mentions(scenario.options, {"--resume"})) succeeds(scenario.mode, scenario.options);
  EXPECT_EQ(succeeds(scenario.mode, scenario.options) ? "succeeds" : "fails", scenario.result);

  Strings records;
  for (const Record& record : records_of("0")) {
    std::string& text = records.emplace_back(sformat("{}:{}", record.attempt.value_or(0), status_name(record.status)));
    if (const auto& limit = record.requested.mem_limit) text += sformat(":{}M", *limit / kMiB);
    if (const auto& limit = record.requested.timeout) text += sformat(":{}s", seconds(*limit));
  }
  EXPECT_EQ(join(records, " "), scenario.records);
  if (scenario.mode == "single") return;
  const bool is_map = scenario.mode == "map";
  EXPECT_EQ(statuses_of("2"), is_map && scenario.other == "skipped" ? "" : scenario.other);
  if (is_map) return;
  EXPECT_EQ(statuses_of("1"), scenario.dependant);
}

INSTANTIATE_TEST_SUITE_P(Scenarios, EveryMode, testing::ValuesIn(scenarios()), [](const auto& test) {
  return test.param.mode + "_" + replace_all(test.param.name, " ", "_");
});

}  // namespace
}  // namespace tu::run
