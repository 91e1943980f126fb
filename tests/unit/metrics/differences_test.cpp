#include "metrics/differences.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "metrics/distance.hpp"

namespace detquant {
namespace {

Detection square_at(double left, float score, int label = 0) { return {{left, 0, left + 100, 100}, score, label}; }

TEST(Differences, EachKindOfChangeIsCountedOnce) {
  const Detections reference{square_at(0, 0.9F), square_at(200, 0.9F), square_at(400, 0.9F), square_at(600, 0.9F),
                             square_at(800, 0.9F)};
  const Detections other{square_at(0, 0.9F), square_at(225, 0.9F), square_at(600, 0.9F, 1), square_at(1000, 0.8F),
                         square_at(400, 0.5F)};
  const Differences counts = find_differences({reference}, {other}, 0.25F);
  EXPECT_EQ(
      std::vector({counts.reference, counts.moved, counts.rescored, counts.relabelled, counts.missed, counts.extra}),
      std::vector<std::size_t>({5, 1, 1, 1, 1, 1}));
}

TEST(Differences, AScoreThatOnlySlipsAcrossTheThresholdIsNoChange) {
  const Differences counts = find_differences({{square_at(0, 0.26F), square_at(200, 0.24F)}},
                                              {{square_at(200, 0.27F), square_at(0, 0.23F)}}, 0.25F);
  EXPECT_EQ(counts.reference, 1);
  EXPECT_EQ(counts.missed + counts.extra + counts.rescored, 0);
}

TEST(RelativeError, IsNotRuledByValuesNearZero) {
  const std::vector<float> wanted{-3, 3, 1e-6F};
  EXPECT_NEAR(relative_error(std::vector<float>{-3, 3, 1e-3F}, wanted), 1e-3 / std::sqrt(18), 1e-6);
}

TEST(RelativeError, AnInfinityIsEndlessUnlessBothSidesHaveIt) {
  const std::vector<float> finite{1, 2, 3};
  const std::vector<float> infinite{1, 2, std::numeric_limits<float>::infinity()};
  EXPECT_EQ(relative_error(infinite, finite), endless_error);
  EXPECT_EQ(relative_error(finite, infinite), endless_error);
  EXPECT_EQ(relative_error(infinite, infinite), 0);
}

}  // namespace
}  // namespace detquant
