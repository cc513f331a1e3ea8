#include "slurm/orders.h"

#include "support.h"

namespace tu::run {
namespace {

using std::chrono::seconds;

const std::string kReleasedOrders = TEST_DATA "/v1/job.orders";

void expect_the_released_job(const Orders& orders) {
  EXPECT_TRUE(orders.log.ends_with("/log") && orders.stop_file.ends_with(".stop"));
  EXPECT_EQ(orders.settings.run, "0123456789abcdef0123456789abcdef");
  EXPECT_EQ(orders.settings.kill_after, seconds(7));
  EXPECT_EQ(orders.settings.lease_timeout, seconds(60));
  EXPECT_EQ(orders.settings.retry_grow, 1.5);
  EXPECT_TRUE(orders.settings.compss);
  ASSERT_EQ(orders.orders.size(), 1U);

  const auto& [task, attempt, waited, prerequisites, files, waited_for, id, variables, is_forced, former_name] =
      orders.orders[0];
  EXPECT_FALSE(files.unless_unchanged);
  EXPECT_EQ(waited_for + id + former_name, "");
  EXPECT_TRUE(variables.empty() && !is_forced);
  EXPECT_EQ(attempt, 1);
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

TEST(Orders, AJobQueuedByVersion1ReadsWhole) { expect_the_released_job(read_orders(kReleasedOrders)); }

TEST(Orders, AJobQueuedByVersion2ReadsWhole) { expect_the_released_job(read_orders(TEST_DATA "/v2/job.orders")); }

TEST(Orders, ReadBackAsWritten) {
  const Scratch scratch;
  Orders orders = read_orders(kReleasedOrders);
  write_orders("copy", orders);
  expect_the_released_job(read_orders("copy"));

  orders.settings.kill_after = Micros(0);
  orders.orders[0].task.env = {{"caf\xE9", ""}};
  write_orders("copy", orders);
  EXPECT_EQ(read_orders("copy").settings.kill_after, Micros(0));
  EXPECT_EQ(read_orders("copy").orders.at(0).task.env, orders.orders[0].task.env);
}

TEST(Orders, OnesOfALaterVersionAreRefused) {
  EXPECT_EQ(error_of([] { parse_orders(R"({"v":3,"orders":[]})"); }),
            "was written by a newer release of taskutils; use that release to read it");
}

TEST(Orders, OnesThatAreCutShortAreRefused) {
  const std::string whole = try_read_file(kReleasedOrders).value_or("");
  ASSERT_FALSE(whole.empty());
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(parse_orders(whole.substr(0, size)), Error) << size;
}

}  // namespace
}  // namespace tu::run
