// Our side of Slurm: arrays, what records say of an ending, and jobs on a fake.
#include "fakes.h"
#include "record/last_attempt.h"
#include "slurm/on_node.h"

namespace tu::run {
namespace {

Candidate candidate(const std::string& kind, std::set<std::string> after = {}) {
  return {{.task = {.kind = kind}}, std::move(after)};
}

// "size:dependency" of each.
std::string shapes_of(const std::vector<Array>& arrays) {
  Strings shapes;
  for (const Array& array : arrays) {
    shapes.push_back(
        sformat("{}:{}", array.orders.size(), FakeSlurm::Job{.command = array.options}.option("dependency")));
  }
  return join(shapes, " ");
}

TEST(Arrays, LikeTasksWithTheSamePrerequisitesShareOne) {
  const std::vector tasks{candidate("a"), candidate("b"), candidate("a"), candidate("a", {"7_1", "8"}), candidate("a")};
  EXPECT_EQ(shapes_of(form_arrays(tasks, 1001)), "3: 1:afterany:7_1:8 1:");
  EXPECT_EQ(shapes_of(form_arrays(tasks, 2)), "2: 1: 1:afterany:7_1:8 1:");
}

TEST(Arrays, VeryManySetsOfPrerequisitesShareOneAndWaitForTheWholeArray) {
  std::vector<Candidate> tasks;
  tasks.reserve(65);
  for (int i = 0; i < 65; ++i) tasks.push_back(candidate("a", {sformat("7_{}", i)}));
  EXPECT_EQ(shapes_of(form_arrays(tasks, 1001)), "65:afterany:7");
  tasks.pop_back();
  EXPECT_EQ(form_arrays(tasks, 1001).size(), 64U);
}

TEST(Arrays, TheCommentHasTheFeaturesThatAllShare) {
  std::vector tasks{candidate("a"), candidate("a")};
  tasks[0].order.task.categories = {{"mode", "fast"}, {"sample", "x"}, {"odd", "a b"}};
  tasks[1].order.task.categories = {{"mode", "fast"}, {"sample", "y"}, {"odd", "a b"}};
  EXPECT_EQ(form_arrays(tasks, 1001).at(0).comment, "mode=fast");
}

Record rank(int attempt, Status status, std::string message = "", std::optional<int> signal = {}) {
  return {.attempt = attempt, .status = status, .signal = signal, .error = {"", std::move(message)}};
}

const Attempt kTwoRanks{{.resources = {.ranks = 2}}};

TEST(Outcomes, ATaskSucceedsOnlyWithEveryRankOfItsLastAttempt) {
  EXPECT_EQ(outcome_of({rank(1, Status::failed), rank(2, Status::ok), rank(2, Status::ok)}, kTwoRanks).status,
            Status::ok);
  EXPECT_EQ(outcome_of({rank(1, Status::ok), rank(2, Status::ok)}, kTwoRanks).status, Status::unknown);
}

TEST(Outcomes, TheRankThatFailedHasTheReasonInEitherOrder) {
  std::vector records{rank(1, Status::signaled, "killed", SIGKILL), rank(1, Status::failed, "the cause\nstderr")};
  EXPECT_EQ(outcome_of(records, kTwoRanks).reason, "the cause");
  std::swap(records[0], records[1]);
  EXPECT_EQ(outcome_of(records, kTwoRanks).reason, "the cause");
}

TEST(Endings, ReplaceASignalButNotATasksOwnFailure) {
  const Record ending =
      ending_in_messages("*** STEP 1.0 ON n1 CANCELLED AT 12:00 DUE TO TIME LIMIT ***").value_or(Record());
  std::vector records{rank(1, Status::cancelled), rank(2, Status::signaled, "killed\nstderr", SIGTERM),
                      rank(2, Status::failed, "own")};
  apply_slurm_ending(records, kTwoRanks, {}, ending, true);
  ASSERT_EQ(records.size(), 3U);
  EXPECT_EQ(records[0].status, Status::cancelled);
  EXPECT_EQ(records[1].status, Status::timeout);
  EXPECT_EQ(records[1].error.message, "Slurm ended it at its time limit (TIMEOUT)\nstderr");
  EXPECT_EQ(records[2].error.message, "own");
}

TEST(Endings, ReplaceTheStatusOfAShellWhoseChildSlurmKilledFirst) {
  std::vector records{rank(1, Status::failed, "exited with status 137"), rank(1, Status::failed, "own")};
  records[0].exit = 128 + SIGKILL;
  records[1].exit = 1;
  apply_slurm_ending(records, kTwoRanks, {}, ending_in_messages("STEP 1.0 ON n1 CANCELLED AT 12:00").value_or(Record()),
                     true);
  EXPECT_EQ(records[0].status, Status::cancelled);
  EXPECT_EQ(records[1].status, Status::failed);
}

TEST(Endings, GetARecordOfTheirOwnWhereNoRankFailed) {
  std::vector records{rank(2, Status::ok)};
  apply_slurm_ending(records, kTwoRanks, {}, ending_in_messages("srun: error: Node failure on n2").value_or(Record()),
                     true);
  ASSERT_EQ(records.size(), 2U);
  EXPECT_EQ(records[1].attempt, 2);
  EXPECT_EQ(records[1].error.type, "node");
}

class Jobs : public ModeTest {
 protected:
  static void write_like_tasks(int count) {
    std::string lines;
    for (int i = 0; i < count; ++i) lines += sformat("{{\"name\":\"{}\"}}\n", i);
    replace_file("tasks", lines);
  }

  // As `profile wait` sees it.
  static bool is_over(std::string_view name) {
    LastAttempt last;
    for (const Record& record : records_of(name)) last.note(record);
    return last.is_final();
  }
};

TEST_F(Jobs, AWholeGraphIsSubmittedAtOnceAndRunsWithNoDriver) {
  replace_file("tasks", R"({"name":"a","retries":1}
                           {"name":"b","deps":["a"]}
                           {"name":"c","deps":["a"]})");
  scripts["a"] = {Status::failed};
  run_as_jobs("");
  EXPECT_EQ(printed, "1\ta\n2_0\tb\n2_1\tc\n");
  EXPECT_EQ(slurm.jobs.at(1).option("dependency"), "afterany:1");
  for (FakeSlurm::Job& job : slurm.jobs) slurm.run(job);
  EXPECT_EQ(statuses_of("a") + ", " + statuses_of("c"), "failed ok, ok");
}

TEST_F(Jobs, TheDriverSaysWhyATaskFailed) {
  write_like_tasks(1);
  scripts["0"] = {Status::failed};
  testing::internal::CaptureStderr();
  run_as_jobs("--wait");
  EXPECT_TRUE(testing::internal::GetCapturedStderr().ends_with(": 0: the script says so\n"));
}

TEST_F(Jobs, ARetryThatTheRunsStopPreventsIsRecordedAsSkipped) {
  write_like_tasks(1);
  run_as_jobs("--retries 1");
  const FakeSlurm::Job& job = slurm.jobs.at(0);
  scripts["0"] = {Status::failed};
  run_job(job.orders, 0, [&](const Settings& settings, Log& log, Jobserver* jobserver) {
    stop_run(read_orders(job.orders).stop_file);
    return scripted(scripts)(settings, log, jobserver);
  });
  EXPECT_EQ(statuses_of("0"), "failed skipped");
  EXPECT_TRUE(is_over("0"));
}

TEST_F(Jobs, ARetryThatCancelPreventsIsRecordedAsSkipped) {
  write_like_tasks(1);
  run_as_jobs("--retries 1");
  slurm.jobs.at(0).state = "TIMEOUT";
  cancel_run("log", slurm);
  EXPECT_EQ(statuses_of("0"), "timeout skipped");
  EXPECT_TRUE(is_over("0"));
}

TEST_F(Jobs, OneThatSlurmEndsIsSubmittedAgainWithWhatItsLastAttemptAskedForGrown) {
  write_like_tasks(1);
  const std::string options = "--resume --retries 6 --time 10m";
  scripts["0"] = {Status::failed, Status::timeout, Status::cancelled};
  run_as_jobs(options);
  slurm.run(slurm.jobs.at(0));
  slurm.jobs[0].state = "TIMEOUT";
  run_as_jobs(options);
  run_as_jobs(options);
  ASSERT_EQ(slurm.jobs.size(), 2U);
  EXPECT_EQ(slurm.jobs[1].option("time"), "0-00:40:00");
  EXPECT_EQ(read_orders(slurm.jobs[1].orders).orders.at(0).number, 4);
}

TEST_F(Jobs, OneRefusalForALimitDoesNotThrottleTheRest) {
  write_like_tasks(100);
  slurm.refusals = {Refusal::limit};
  EXPECT_EQ(run_as_jobs("--wait").ended.at(Status::ok), 100U);
  EXPECT_GE(slurm.most_seen_queued, 98U);
}

TEST_F(Jobs, ALimitIsWaitedOutWithoutAFloodOfSubmissions) {
  write_like_tasks(100);
  slurm.most_queued = 7;
  EXPECT_EQ(run_as_jobs("--wait").ended.at(Status::ok), 100U);
  EXPECT_EQ(slurm.jobs.size(), 100U);
  EXPECT_LT(slurm.submissions, 200U);
}

TEST_F(Jobs, ALimitThatNoJobOfTheUsersFillsIsSaidOnceAndGivenUpOn) {
  write_like_tasks(1);
  slurm.most_queued = 0;
  testing::internal::CaptureStderr();
  EXPECT_TRUE(error_of([this] { run_as_jobs("--wait"); }).starts_with("Slurm refused '0': QOSMaxSubmit"));
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(said, {"waiting for room"}));
  EXPECT_EQ(std::ranges::count(said, '\n'), 1);
}

TEST(Refusals, AFullQueueAndARateLimitAreNotFinal) {
  EXPECT_EQ(classify_refusal("sbatch: error: Batch job submission failed: Resource temporarily unavailable"),
            Refusal::limit);
  EXPECT_EQ(classify_refusal("sbatch: error: Batch job submission failed: Unable to create job record, try again"),
            Refusal::limit);
  EXPECT_EQ(classify_refusal("sbatch: error: Rate limit exceeded, please retry later"), Refusal::transient);
  EXPECT_EQ(classify_refusal("sbatch: error: invalid partition specified: x"), Refusal::final);
}

TEST_F(Jobs, ThoseOnAnotherClusterAreFoundThereAndKeptTogether) {
  replace_file("tasks", R"({"name":"a"}
                           {"name":"b","deps":["a"]})");
  slurm.own_cluster = "other";
  const std::string options = "--resume --slurm-arg=--clusters=home,other";
  run_as_jobs(options);
  run_as_jobs(options);
  ASSERT_EQ(slurm.jobs.size(), 2U);
  EXPECT_EQ(slurm.jobs[1].command.back(), "--clusters=other");
  cancel_run("log", slurm);
  EXPECT_EQ(slurm.jobs[0].state + " " + statuses_of("a"), "CANCELLED cancelled");
}

TEST_F(Jobs, OneThatIsRequeuedKeepsItsEarlierFailuresAndNotTheAttemptThatWasCutShort) {
  write_like_tasks(1);
  scripts["0"] = {Status::failed, Status::cancelled};
  run_as_jobs("--retries 1");
  slurm.run(slurm.jobs.at(0));
  slurm.jobs[0].state = "REQUEUED";
  run_as_jobs("--retries 1 --resume");
  setenv("SLURM_RESTART_COUNT", "1", 1);
  slurm.run(slurm.jobs[0]);
  EXPECT_EQ(error_of([this] { slurm.run(slurm.jobs[0]); }),
            "'0' is not run, because this job has run it before or has been withdrawn");
  unsetenv("SLURM_RESTART_COUNT");
  EXPECT_EQ(slurm.jobs.size(), 1U);
  EXPECT_EQ(statuses_of("0"), "failed ok");
  EXPECT_EQ(records_of("0").back().attempt, 2);
}

TEST_F(Jobs, OneThatIsRequeuedAfterItsNodeDiedDoesNotRepeatAnAttemptThatHadEnded) {
  write_like_tasks(1);
  run_as_jobs("--retries 1");
  const std::string stem = stem_of(slurm.jobs.at(0).orders, 0);
  Record first = blank_record(read_orders(slurm.jobs[0].orders).orders.at(0).attempt(), {});
  first.status = Status::failed;
  claim_order(stem);
  Log::open(stem + ".0.jsonl").append_or_throw({first});
  setenv("SLURM_RESTART_COUNT", "1", 1);
  slurm.run(slurm.jobs[0]);
  unsetenv("SLURM_RESTART_COUNT");
  EXPECT_EQ(statuses_of("0"), "failed ok");
  EXPECT_EQ(records_of("0").back().attempt, 2);
}

TEST_F(Jobs, ATransientRefusalIsOutlastedAndAFinalOneIsAnError) {
  write_like_tasks(1);
  slurm.refusals = {Refusal::transient, Refusal::final};
  EXPECT_TRUE(error_of([this] { run_as_jobs(""); }).starts_with("Slurm refused '0': not now\n0 tasks in Slurm"));
  slurm.refusals = {Refusal::transient, Refusal::transient};
  run_as_jobs("");
  EXPECT_EQ(slurm.jobs.size(), 1U);
}

TEST_F(Jobs, ResumeTakesUpLiveOnesAndSubmitsAgainThoseThatAnEarlierFailureSkips) {
  replace_file("tasks", R"({"name":"a"}
                           {"name":"b","deps":["a"],"retries":1}
                           {"name":"c","deps":["b"]})");
  scripts = {{"a", {Status::failed}}, {"b", {Status::failed}}};
  run_as_jobs("");
  slurm.run(slurm.jobs.at(0));
  EXPECT_EQ(run_as_jobs("--resume --wait").ended.at(Status::ok), 3U);
  EXPECT_EQ(statuses_of("a"), "failed ok");
  EXPECT_EQ(statuses_of("b"), "cancelled failed ok");
  EXPECT_EQ(statuses_of("c"), "cancelled ok");
}

TEST_F(Jobs, AnInheritedJobThatSkipsItselfHasOneRecordAndIsWaitedFor) {
  replace_file("tasks", R"({"name":"a","retries":1}
                           {"name":"b","deps":["a"]})");
  scripts["a"] = {Status::failed, Status::failed};
  run_as_jobs("");
  EXPECT_EQ(run_as_jobs("--resume --wait").counts(), "0 ok, 1 failed, 1 skipped");
  EXPECT_EQ(statuses_of("b"), "skipped");
  EXPECT_EQ(list_directory("log.slurm/jobs"), Strings());
}

TEST_F(Jobs, KeepToTheirLogWhenTheLinkToItIsPointedElsewhere) {
  write_like_tasks(1);
  std::filesystem::create_symlink("first", "log");
  run_as_jobs("");
  std::filesystem::remove("log");
  std::filesystem::create_symlink("second", "log");
  slurm.run(slurm.jobs.at(0));
  EXPECT_FALSE(path_exists("second"));
  std::filesystem::rename("first", "second");
  EXPECT_EQ(statuses_of("0"), "ok");
}

TEST_F(Jobs, AreFoundBothBesideALinkAndBesideItsLog) {
  write_like_tasks(1);
  run_as_jobs("");
  std::filesystem::rename("log", "real");
  std::filesystem::create_symlink("real", "log");
  write_like_tasks(2);
  run_as_jobs("--resume");
  ASSERT_EQ(slurm.jobs.size(), 2U);
  EXPECT_TRUE(mentions(slurm.jobs[1].orders, {"/real.slurm/"}));
  cancel_run("log", slurm);
  EXPECT_EQ(statuses_of("0") + " " + statuses_of("1"), "cancelled cancelled");
  EXPECT_EQ(list_directory("log.slurm/jobs") + list_directory("real.slurm/jobs"), Strings());
}

// The parameters are the version, and whether the journal lies beside a link to the log.
class StoredJournal : public Jobs, public testing::WithParamInterface<std::tuple<std::string, bool>> {};
INSTANTIATE_TEST_SUITE_P(Versions, StoredJournal, testing::Combine(testing::Values("v1", "v2"), testing::Bool()));

// Its paths lead through /proc/self/cwd, so it can be copied anywhere.
TEST_P(StoredJournal, IsTakenUp) {
  const auto& [version, is_beside_a_link] = GetParam();
  std::filesystem::copy(sformat(TEST_DATA "/{}/journal", version), ".", std::filesystem::copy_options::recursive);
  if (is_beside_a_link) {
    std::filesystem::rename("log", "real");
    std::filesystem::create_symlink("real", "log");
  }
  std::filesystem::rename("tasks.jsonl", "tasks");
  const std::map<std::string, std::pair<std::string, std::string>> in_slurm{{"timed-out", {"77", "TIMEOUT"}},
                                                                            {"done", {"78", "COMPLETED"}},
                                                                            {"queued", {"79", "PENDING"}},
                                                                            {"last", {"80", "PENDING"}}};
  for (const std::string& name : list_directory("log.slurm/jobs")) {
    if (!name.ends_with(".orders")) continue;
    const std::string path = "log.slurm/jobs/" + name;
    const auto& [id, state] = in_slurm.at(read_orders(path).orders.at(0).task.name);
    slurm.jobs.push_back({.id = id, .orders = path, .state = state});
  }
  std::ranges::sort(slurm.jobs, {}, &FakeSlurm::Job::id);
  EXPECT_EQ(run_as_jobs("--resume --wait").counts(), "3 ok");
  for (const char* name : {"queued", "last"}) EXPECT_EQ(statuses_of(name), "ok") << name;
  // Its second record only brings the first up to date.
  ASSERT_EQ(statuses_of("done"), "ok ok");
  EXPECT_EQ(records_of("done")[1].touched, true);
  EXPECT_EQ(statuses_of("timed-out"), "timeout ok");
  ASSERT_EQ(slurm.jobs.size(), 5U);
  EXPECT_EQ(slurm.jobs[4].option("time"), "0-00:20:00");
}

// Each task runs at most once to success, after its prerequisites, and ends in the log, whatever interrupts the driver.
TEST_F(Jobs, RandomGraphsEndWithEveryTaskDoneOnce) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Scratch own;
    Dice dice(seed);
    const uint32_t size = 2 + dice.below(12);
    std::string lines;
    for (uint32_t task = 0; task < size; ++task) {
      const std::string deps =
          task > 0 && dice.below(4) > 0 ? sformat("\"{}\",\"{}\"", dice.below(task), dice.below(task)) : "";
      lines += sformat(R"({{"name":"{}","deps":[{}],"retries":{},"on_failure":"{}"}})"
                       "\n",
                       task, deps, dice.below(2), dice.below(2) == 0 ? "stop" : "skip");
      scripts[std::to_string(task)].assign(dice.below(4) == 0 ? 1 + dice.below(2) : 0, Status::failed);
    }
    replace_file("tasks", lines);
    slurm.jobs.clear();
    run_as_jobs("");
    for (uint32_t left = dice.below(size); left > 0; --left) slurm.pause({}, -1);
    const std::string options = sformat("--resume --wait -j{}", 1 + dice.below(6));
    for (int round = 0; round < 30 && run_as_jobs(options).finished > 0; ++round) {
      for (uint32_t task = 0; task < size; ++task) ASSERT_TRUE(is_over(std::to_string(task))) << seed;
    }
    for (uint32_t task = 0; task < size; ++task) {
      const std::vector<Record> records = records_of(std::to_string(task));
      ASSERT_EQ(std::ranges::count(records, Status::ok, &Record::status), 1) << seed;
      for (const std::string& dep : records.back().deps)
        ASSERT_LT(records_of(dep).back().start, records.back().start) << seed;
    }
  }
}

}  // namespace
}  // namespace tu::run
