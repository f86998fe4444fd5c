#include "runner/judge/trend.h"

#include <gtest/gtest.h>

#include "tests/unit/series.h"

namespace torchleak::runner {
namespace {

TEST(Trend, ThreePointsAreEnough) {
  EXPECT_EQ(steady_rise({{2, 10}, {3, 20}, {4, 30}}, 1), 10);
  EXPECT_EQ(steady_rise({{2, 10}, {3, 20}}, 1), 0);
  EXPECT_EQ(steady_rise({{2, 10}, {3, 20}, {4, 30}}, 11), 0);
}

TEST(Trend, SparseSamplesStillGiveTheRate) {
  EXPECT_EQ(steady_rise({{2, 2}, {3, 3}, {4, 4}, {1000, 1000}}, 1), 1);
}

TEST(Trend, OneJumpIsNoGrowth) {
  for (int jump = 3; jump <= 30; ++jump) {
    const Series series = over_steps(30, [&](int step) { return step < jump ? 0 : 1000; });
    EXPECT_EQ(steady_rise(series, 1), 0) << jump;
  }
}

TEST(Trend, WhatAnEpochGivesBackIsNoGrowth) {
  for (int last = 30; last < 100; ++last) {
    const Series series = over_steps(last, [](int step) { return 100 * (step % 20); });
    EXPECT_EQ(steady_rise(series, 1), 0) << last;
  }
}

TEST(Trend, ALeakShowsUnderASawtooth) {
  EXPECT_NEAR(steady_rise(over_steps(90, [](int step) { return 100 * (step % 10) + 7 * step; }), 1), 7, 0.01);
}

TEST(Trend, NoiseIsTheUsualFall) {
  EXPECT_EQ(noise_of(over_steps(30, [](int step) { return 50 * (step % 2); })), 50);
  EXPECT_EQ(noise_of(over_steps(30, [](int step) { return step == 9 ? 0 : step; })), 0);
  EXPECT_EQ(steady_rise({{2, 10}, {3, 20}, {4, 30}}, 1, 10), 0);
}

TEST(Trend, AFullQueueLevelsOffButAStaircaseDoesNot) {
  EXPECT_TRUE(has_levelled_off(over_steps(20, [](int step) { return 1000 * std::min(step, 15) + step; })));
  EXPECT_FALSE(has_levelled_off(over_steps(39, [](int step) { return 1000 * (step / 10); })));
}

TEST(Trend, SparseSamplesOfADrainedListShowAFall) {
  const Series samples{{2, 2}, {4, 4}, {16, 16}, {32, 32}, {64, 14}, {128, 28}};
  EXPECT_TRUE(is_drained(samples));
  EXPECT_EQ(until_drained(samples).size(), 4);
  EXPECT_FALSE(is_drained(samples, 20));
  EXPECT_FALSE(is_drained({{2, 5}, {3, 4}, {4, 9}, {8, 20}}));
}

TEST(Trend, ADriftingFigureMustRiseThroughout) {
  EXPECT_EQ(unbroken_rise(over_steps(8, [](int step) { return 10 * step; }), 5), 10);
  EXPECT_EQ(unbroken_rise(over_steps(8, [](int step) { return 20 * (step / 2); }), 5), 0);
}

}  // namespace
}  // namespace torchleak::runner
