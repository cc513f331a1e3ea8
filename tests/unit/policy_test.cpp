// What follows an attempt, and what --resume makes of a log.
#include "model/policy.h"

#include "fakes.h"
#include "planning/plan.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

TEST(Policy, OnlyWhatRanOutGrows) {
  const Attempt first{{.resources = {.mem = 10, .time = 10s, .mem_limit = 20, .timeout = 20s}, .retries = 1}};
  const auto request_after = [&first](Status status) {
    return after_attempt(first, status, 1.5).retry.value_or(Attempt()).task.resources;
  };
  EXPECT_EQ(request_after(Status::oom), (Resources{.mem = 15, .time = 10s, .mem_limit = 30, .timeout = 20s}));
  EXPECT_EQ(request_after(Status::timeout), (Resources{.mem = 10, .time = 15s, .mem_limit = 20, .timeout = 30s}));
  EXPECT_EQ(request_after(Status::signaled), first.task.resources);
}

TEST(Policy, GrowthStopsAtTheLargestAmount) {
  Attempt attempt{{.resources = {.mem = kGiB}, .retries = 100}};
  while (const auto retry = after_attempt(attempt, Status::oom, 1000).retry) attempt = *retry;
  EXPECT_EQ(attempt.number, 101);
  EXPECT_EQ(attempt.task.resources.mem, kLargestAmount);
}

TEST(Policy, OnlyTheFirstLossOfANodeIsFree) {
  Attempt attempt;
  allow_for_loss(attempt);
  attempt = after_attempt(attempt, Status::failed, 2).retry.value_or(Attempt());
  EXPECT_EQ(attempt.number, 2);
  allow_for_loss(attempt);
  EXPECT_FALSE(after_attempt(attempt, Status::failed, 2).retry);
}

TEST(Policy, OnlyAFailureIsRetried) {
  for (const Status status : {Status::ok, Status::cancelled, Status::skipped}) {
    EXPECT_FALSE(after_attempt({{.retries = 1}}, status, 2).retry) << status_name(status);
  }
}

TEST(Policy, ATaskThatWasSkippedStopsItsDependantsAndNoMore) {
  EXPECT_EQ(skipped_after(Status::skipped, OnFailure::ignore), Skip::dependants);
  EXPECT_EQ(skipped_after(Status::skipped, OnFailure::stop), Skip::dependants);
}

class Resume : public ModeTest {
 protected:
  void note(const std::string& name, Status status, int start, const std::function<void(Record&)>& change = {}) {
    Record record = blank_record({graph.task(graph.find(name).value_or(0))}, settings);
    record.named.emplace();
    record.status = status;
    record.start = std::chrono::seconds(start);
    if (change) change(record);
    Log::open("log").append_or_throw({record});
  }

  std::string finished(const Strings& redo = {}) const {
    Examiner examiner(settings, true, History::read("log"), is_ours);
    const GraphExaminer of_the_graph(graph, examiner);
    const Plan plan(of_the_graph, choose(graph, {.redo = redo}), Remake::for_those_that_run);
    std::string names;
    for (Node task = 0; task < graph.size(); ++task) names += plan.includes(task) ? "" : graph.name(task);
    return names;
  }

  // "attempt:minutes" of the attempt with which a resumed run starts a.
  std::string retry() const {
    const Attempt first = Examiner(settings, true, History::read("log"), is_ours).first_attempt(graph.task(0), false);
    return sformat("{}:{}", first.number, first.task.resources.time.value_or(0s) / 1min);
  }

  static bool is_ours(std::string_view /*name*/) { return true; }

  Settings settings{.kept_log = "log", .directory = "."};

  TaskGraph graph{text_input(R"({"name":"a","time":"10m","retries":6}
                                {"name":"b","deps":["a"]}
                                {"name":"c"})"),
                  {{.cmd = {{"true"}}}},
                  [](const Task&) {}};
};

TEST_F(Resume, ATaskIsFinishedIfItsLatestRecordIsOkAndItsPrerequisitesCameFirst) {
  EXPECT_EQ(finished(), "");
  note("a", Status::ok, 1);
  note("b", Status::ok, 2);
  note("c", Status::ok, 3);
  EXPECT_EQ(finished(), "abc");
  EXPECT_EQ(finished({"a"}), "c");
  note("c", Status::failed, 4);
  note("a", Status::ok, 5);
  EXPECT_EQ(finished(), "a");
}

TEST_F(Resume, AChangedTaskAndItsDependantsAreNotFinished) {
  note("a", Status::ok, 1, [](Record& record) { record.spec = "another"; });
  note("b", Status::ok, 2);
  EXPECT_EQ(finished(), "");
}

TEST_F(Resume, TheLogsOrderDecidesWhateverTheClocksSay) {
  note("a", Status::ok, 9, [](Record& record) { record.host = "fast"; });
  note("b", Status::ok, 2);
  EXPECT_EQ(finished(), "ab");
  note("a", Status::failed, 1);
  EXPECT_EQ(finished(), "");
}

TEST_F(Resume, ASkipLeavesASuccessStandingUnlessItWasToBeRedone) {
  note("c", Status::ok, 1);
  note("c", Status::skipped, 2);
  EXPECT_EQ(finished(), "c");
  note("c", Status::skipped, 3, [](Record& record) { record.redo = true; });
  EXPECT_EQ(finished(), "");
}

TEST_F(Resume, AGrownRequestIsKeptAfterACancellationAndAfterTheLastRetry) {
  for (const Status status : {Status::cancelled, Status::timeout}) {
    note("a", status, 1, [](Record& record) {
      record.attempt = 7;
      record.requested.time = 80min;
    });
    EXPECT_EQ(retry(), "1:80");
  }
}

TEST_F(Resume, ARequestGrowsOnceForEachTimeoutAndNotForOtherFailures) {
  note("a", Status::failed, 1);
  EXPECT_EQ(retry(), "1:10");
  note("a", Status::timeout, 2, [](Record& record) { record.attempt = 4; });
  EXPECT_EQ(retry(), "5:20");
  note("a", Status::timeout, 3, [](Record& record) {
    record.attempt = 5;
    record.requested.time = 20min;
  });
  EXPECT_EQ(retry(), "6:40");
  note("a", Status::skipped, 4, [](Record& record) { record.attempt = 6; });
  EXPECT_EQ(retry(), "6:40");
  note("a", Status::ok, 5);
  EXPECT_EQ(retry(), "1:10");
}

TEST_F(Resume, GrowthIsForgottenWhenTheCommandHasChanged) {
  note("a", Status::timeout, 1, [](Record& record) { record.spec = "another"; });
  EXPECT_EQ(retry(), "1:10");
}

}  // namespace
}  // namespace tu::run
