#include "sizing/bound.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "support.h"

namespace tu::profile {
namespace {

double gaussian(Dice& dice) { return std::sqrt(-2 * std::log(dice.unit())) * std::cos(2 * M_PI * dice.unit()); }

struct Workload {
  const char* name;
  std::function<double(double x, Dice&)> use;
  double most_request;  // over use: a little above what the true 95% quantile would ask
};

const std::vector<Workload> kWorkloads{
    {"constant", [](double, Dice& d) { return 500 * std::exp(0.1 * gaussian(d)); }, 1.22},
    {"linear", [](double x, Dice& d) { return (200 + 3 * x) * std::exp(0.1 * gaussian(d)); }, 1.23},
    {"quadratic", [](double x, Dice& d) { return (50 + x * x / 100) * std::exp(0.1 * gaussian(d)); }, 1.23},
    {"stepped",
     [](double x, Dice& d) {
       return (x < 300 ? 100 : x < 700 ? 400 : 1600) * std::exp(0.05 * gaussian(d));
     },
     1.25},
    {"heavy-tailed", [](double x, Dice& d) { return x * std::pow(d.unit(), -0.4); }, 2.4},
    {"noisier when small", [](double x, Dice& d) { return x * std::exp((x < 300 ? 0.5 : 0.03) * gaussian(d)); }, 1.25},
    {"noise-free", [](double x, Dice&) { return 100 + 2 * x; }, 1.001},
};

TEST(Bound, TheMissRateIsTheRiskAndTheRequestIsSmall) {
  for (const Workload& workload : kWorkloads) {
    for (const size_t runs : {size_t{40}, size_t{400}}) {
      double missed = 0, tried = 0, asked = 0, used = 0;
      for (unsigned seed = 0; seed < 30; ++seed) {
        Dice dice(seed);
        const auto draw = [&] {
          const double x = 10 + 990 * dice.unit();
          return Observation{{x}, workload.use(x, dice)};
        };
        std::vector<Observation> history(runs);
        std::generate(history.begin(), history.end(), draw);
        const Bound bound(history, 0.05);
        for (int i = 0; i < 300; ++i, ++tried) {
          const Observation next = draw();
          missed += next.used > std::ceil(bound.at(next.numerics) * 1000) / 1000 ? 1 : 0;
          asked += bound.at(next.numerics);
          used += next.used;
        }
      }
      EXPECT_LT(missed / tried, runs == 40 ? 0.08 : 0.065) << workload.name << " from " << runs;
      if (runs == 400) {
        EXPECT_LT(asked / used, workload.most_request) << workload.name;
      }
    }
  }
}

TEST(Margin, AKilledAttemptIsLostWhole) {
  EXPECT_EQ(waste_of(12, 10), 2);
  EXPECT_EQ(waste_of(4, 10), 4 + 8 + 6);
}

TEST(Margin, NeverMissesMoreThanTheRiskOfItsOwnTrials) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const double risk = 0.01 + 0.3 * dice.unit();
    std::vector<HeldOutRun> held_out_runs(2 + dice.below(200));
    for (HeldOutRun& held_out : held_out_runs) {
      const double used = seed % 2 == 0 ? 1.0 + dice.below(4) : 1 / dice.unit();
      held_out = {used, dice.unit(), std::log(used)};
    }
    const double margin = cheapest_margin(held_out_runs, risk).value;
    const auto misses = std::ranges::count_if(
        held_out_runs, [margin](const HeldOutRun& held_out) { return held_out.score() > margin; });
    ASSERT_LE(static_cast<double>(misses), risk * static_cast<double>(held_out_runs.size())) << seed;
  }
}

TEST(Bound, SafetyThatIsNearlyFreeIsTaken) {
  Dice dice(3);
  Observations history(1000);
  for (Observation& each : history) each = {{}, 1000 + dice.unit()};
  const double bound = Bound(history, 0.05).at({});
  EXPECT_GE(bound, 1001);
  EXPECT_LT(bound, 1002);
}

TEST(Bound, TheRiskHoldsForEachCommonSize) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Dice dice(seed);
    Observations history;
    for (int i = 0; i < 2000; ++i) history.push_back({{1000.0 + i % 4}, 100});
    for (int i = 0; i < 100; ++i) history.push_back({{1002.5}, 100 + 100 * dice.unit()});
    const Bound bound(history, 0.05);
    EXPECT_GT(bound.at({1002.5}), 193) << seed;
    EXPECT_NEAR(bound.at({1002}), 100, 1e-6) << seed;
  }
}

TEST(Bound, ASteadyClimbIsFollowedAndNoiseIsNot) {
  int false_alarms = 0;
  for (unsigned seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    Observations climbing;
    Observations level;
    for (int i = 1; i <= 100; ++i) {
      climbing.push_back({{}, (100 + i) * std::exp(0.03 * gaussian(dice)), 1, i});
      level.push_back({{}, 100 * std::exp(0.1 * gaussian(dice)), 1, i});
    }
    const Bound bound(climbing, 0.05);
    EXPECT_GT(bound.at({}), 210 * 1.05) << seed;
    const Bound steady(level, 0.05);
    false_alarms += steady.recent_rise().runs > 0 || steady.forgotten() > 0 ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 1);
}

TEST(Bound, NoiseOverANarrowRangeIsNoSlope) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    Observations history(60);
    for (Observation& each : history) each = {{1e9 + dice.below(1000)}, 100 * std::exp(0.1 * gaussian(dice))};
    const Bound bound(history, 0.05);
    EXPECT_LT(std::max(bound.at({1e8}), bound.at({2e9})), 200) << seed;
  }
}

TEST(Bound, NeverBendsDownBeyondTheRange) {
  Dice dice(1);
  std::vector<Observation> history;
  for (int x = 1; x <= 100; ++x)
    history.push_back({{double(x)}, (1000 + 150.0 * x - x * x) * std::exp(0.01 * gaussian(dice))});
  const Bound bound(history, 0.05);
  for (int doubling = 0; doubling < 30; ++doubling) {
    const double x = std::ldexp(100, doubling);
    EXPECT_GE(bound.at({2 * x}), bound.at({x}));
  }
  EXPECT_TRUE(std::isfinite(bound.at({1e308})));
  EXPECT_GT(bound.at({-5}), 0);
}

TEST(Bound, GrowthGoesOnBeyondTheRange) {
  std::vector<Observation> history;
  for (int x = 1; x <= 100; ++x) history.push_back({{double(x)}, 300.0 + x * x});
  EXPECT_GE(Bound(history, 0.05).at({1000}), 1'000'300);
}

TEST(Bound, TheOrderOfTheHistoryDoesNotMatter) {
  Dice dice(2);
  std::vector<Observation> history(300);
  for (Observation& each : history) each = {{double(dice.below(9)), dice.unit()}, 1 + dice.unit()};
  EXPECT_EQ(Bound(history, 0.1).at({4, 0.5}), Bound({history.rbegin(), history.rend()}, 0.1).at({4, 0.5}));
}

}  // namespace
}  // namespace tu::profile
