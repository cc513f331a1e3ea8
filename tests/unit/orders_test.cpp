#include "slurm/order.h"
#include "support.h"

namespace tu::run {
namespace {

using std::chrono::seconds;

const std::string kReleasedOrders = TEST_DATA "/v1/job.orders";

TEST(Orders, AJobQueuedByVersion1ReadsWhole) {
  const Orders orders = read_orders(kReleasedOrders);
  EXPECT_TRUE(orders.log.ends_with("/log") && orders.stop_file.ends_with(".stop"));
  EXPECT_EQ(orders.settings.run, "0123456789abcdef0123456789abcdef");
  EXPECT_EQ(orders.settings.kill_after, seconds(7));
  EXPECT_EQ(orders.settings.lease_timeout, seconds(60));
  EXPECT_EQ(orders.settings.retry_grow, 1.5);
  EXPECT_TRUE(orders.settings.compss);
  ASSERT_EQ(orders.orders.size(), 1U);

  const auto& [job, prerequisites] = orders.orders[0];
  const Task& task = job.task;
  EXPECT_EQ(job.attempt, 1);
  EXPECT_EQ((Strings{task.name, task.kind, task.cwd, task.stdin_path, task.stdout_path, task.stderr_path}),
            (Strings{"align 1", "align", "/scratch", "in", "out", "err"}));
  EXPECT_EQ(task.cmd.argv(), (Strings{"/bin/sh", "-c", "bwa mem \"$RUN_TASK_STAGE_1\""}));
  EXPECT_EQ(task.resources, (Resources{4, 1, 2 * kGiB, seconds(90), 3 * kGiB, seconds(300), 2, 6}));
  EXPECT_EQ(task.retries, 3);
  EXPECT_EQ(task.on_failure, OnFailure::ignore);
  EXPECT_EQ((std::vector{task.deps, task.stage, task.slurm_args}),
            (std::vector<Strings>{{"first"}, {"ref.fa"}, {"--qos=low"}}));
  EXPECT_EQ(task.env, (StringMap{{"A", "b"}}));
  EXPECT_EQ(task.categories, (StringMap{{"mode", "fast"}}));
  EXPECT_EQ(task.numerics, (NumberMap{{"reads", 4e7}}));
  ASSERT_EQ(prerequisites.size(), 1U);
  EXPECT_EQ(prerequisites[0].name, "first");
  EXPECT_TRUE(prerequisites[0].stem.ends_with("-0"));
  EXPECT_EQ(prerequisites[0].on_failure, OnFailure::skip);
}

TEST(Orders, OnesThatAreCutShortAreRefused) {
  const std::string whole = try_read_file(kReleasedOrders).value_or("");
  ASSERT_FALSE(whole.empty());
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(parse_orders(whole.substr(0, size)), Error) << size;
}

}  // namespace
}  // namespace tu::run
