#include "runner/judge/rise.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/unit/series.h"

namespace torchleak::runner {
namespace {

constexpr Demands kAny{.per_step = 1};

TEST(Rise, ALateStartKeepsItsRateAndItsOnset) {
  const Rise rise =
      lasting_rise_of(over_steps(100, [](int step) { return 10 * std::max(0, step - 80); }), kAny);
  EXPECT_EQ(rise.per_step, 10);
  EXPECT_EQ(rise.onset, 80);
}

TEST(Rise, TwoStairsAreOneAndASingleStairIsNone) {
  const Rise rise = lasting_rise_of(over_steps(50, [](int step) { return 1000 * (step / 20); }), kAny);
  EXPECT_EQ(rise.per_step, 50);
  EXPECT_EQ(rise.stairs, 2U);
  EXPECT_FALSE(lasting_rise_of(over_steps(39, [](int step) { return 1000 * (step / 20); }), kAny));
}

TEST(Rise, ALevelThatIsReachedEndsIt) {
  EXPECT_FALSE(lasting_rise_of(over_steps(100, [](int step) { return 10 * std::min(step, 40); }), kAny));
}

TEST(Rise, TheLastToothOfASawIsNone) {
  for (int last = 45; last < 100; ++last)
    EXPECT_FALSE(lasting_rise_of(over_steps(last, [](int step) { return 100 * (step % 20); }), kAny)) << last;
}

TEST(Rise, NoiseIsNoneAndHidesNone) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto noise = [&] { return static_cast<int>(random() % 1000); };
    EXPECT_FALSE(lasting_rise_of(over_steps(100, [&](int) { return noise(); }), kAny)) << seed;
    const Series leak = over_steps(100, [&](int step) { return noise() + 100 * step; });
    EXPECT_NEAR(lasting_rise_of(leak, kAny).per_step, 100, 15) << seed;
  }
}

TEST(Rise, OneLargeFreeHidesNothing) {
  const Series series = over_steps(40, [](int step) { return 10 * step + (step < 20 ? 5000 : 0); });
  EXPECT_EQ(lasting_rise_of(without_large_free(series), kAny).per_step, 10);
}

TEST(Rise, EachToothIsAClimb) {
  const Series series = over_steps(29, [](int step) { return step % 10; });
  std::vector<std::pair<double, double>> steps;
  for (const auto& [foot, top] : climbs_of(series)) steps.emplace_back(series[foot].step, series[top].step);
  EXPECT_EQ(steps, (decltype(steps){{2, 9}, {10, 19}, {20, 29}}));
}

}  // namespace
}  // namespace torchleak::runner
