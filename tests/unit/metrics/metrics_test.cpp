#include <gmock/gmock.h>

#include "metrics/agreement.hpp"
#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"
#include "metrics/precision.hpp"

namespace detquant {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::Optional;

/// Squares in different slots do not meet.
Box square(int slot, double side = 10) { return {slot * 200.0, 0, slot * 200.0 + side, side}; }
GroundTruth object(const Box& box, int label = 0) { return {box, label, box.area()}; }
auto about(double points) { return Optional(DoubleNear(points, 1e-9)); }

TEST(CocoScore, InterpolatesPrecisionAt101Recalls) {
  const auto figures =
      coco_score({{object(square(0)), object(square(1))}}, {{{square(0), 0.9F}, {square(5), 0.8F}, {square(1), 0.7F}}})
          .figures;
  EXPECT_THAT(figures.map, about(100 * (51 + 50 * 2.0 / 3) / 101));
  EXPECT_THAT(figures.mar1, about(50));
  EXPECT_THAT(figures.mar10, about(100));
  EXPECT_EQ(figures.map_large, std::nullopt);
}

TEST(CocoScore, CountsAnOverlapExactlyOnAThreshold) {
  const auto figures = coco_score({{object(square(0))}}, {{{{0, 0, 10, 7}, 0.9F}}}).figures;
  EXPECT_THAT(figures.map, about(50));
  EXPECT_THAT(figures.map50, about(100));
  EXPECT_THAT(figures.map75, about(0));
}

TEST(CocoScore, IgnoresDetectionsInsideACrowd) {
  const GroundTruth crowd{square(1, 100), 0, 1e4, true};
  const auto score =
      coco_score({{crowd, object(square(0))}}, {{{square(1), 0.9F}, {square(1, 20), 0.8F}, {square(0), 0.7F}}});
  EXPECT_THAT(score.figures.map, about(100));
  EXPECT_EQ(score.classes.at(0).objects, 1U);
}

TEST(CocoScore, SortsObjectsBySizeWithTheBoundsInBoth) {
  const auto figures =
      coco_score({{object(square(0, 32)), object(square(1, 100))}}, {{{square(5, 100), 0.9F}, {square(0, 32), 0.8F}}})
          .figures;
  EXPECT_THAT(figures.map_small, about(100));
  EXPECT_THAT(figures.map_medium, about(100));
  EXPECT_THAT(figures.map_large, about(0));
}

TEST(CocoScore, BreaksTiesInTheOrderOfImages) {
  const Detections one{{square(0), 0.5F}};
  EXPECT_THAT(coco_score({{object(square(0))}, {}}, {one, one}).figures.map, about(100));
  EXPECT_THAT(coco_score({{}, {object(square(0))}}, {one, one}).figures.map, about(50));
}

TEST(CocoScore, AveragesOverTheClassesThatHaveObjects) {
  const auto score =
      coco_score({{object(square(0), 2), object(square(1), 5)}}, {{{square(1), 0.9F, 7}, {square(0), 0.8F, 2}}});
  EXPECT_THAT(score.figures.map, about(50));
  EXPECT_THAT(score.classes, ElementsAre(FieldsAre(2, "", 1, 100, 100), FieldsAre(5, "", 1, 0, 0)));
}

TEST(AveragePrecision, WeighsAnImageAsIfItWereRepeated) {
  const GroundTruths ground_truths{object(square(0)), object(square(1))};
  const Detections good{{square(0), 0.9F}, {square(4), 0.6F}, {square(1), 0.5F}};
  const Detections poor{{square(4), 0.8F}, {square(0), 0.7F}};
  const auto weighted = mean_average_precision(
      match_detections({ground_truths, ground_truths, ground_truths}, {good, poor, {}}), std::vector{2, 1, 0});
  EXPECT_THAT(coco_score({ground_truths, ground_truths, ground_truths}, {good, good, poor}).figures.map,
              about(mean_of(weighted.value())));
}

TEST(MapDifference, GivesABinomialIntervalOnAnyNumberOfThreads) {
  const std::vector<GroundTruths> ground_truths(100, {object(square(0))});
  const std::vector<Detections> all(100, {{square(0), 0.9F}});
  std::vector<Detections> half = all;
  std::fill_n(half.begin(), 50, Detections());
  const Interval loss = map_difference(ground_truths, all, half, Workers({.threads = 1}));
  EXPECT_THAT(loss, FieldsAre(DoubleNear(-100 * 50.0 / 101, 1e-9), DoubleNear(-59.3, 1.5), DoubleNear(-39.7, 1.5)));
  EXPECT_THAT(map_difference(ground_truths, all, half, Workers({.threads = 3})),
              FieldsAre(loss.value, loss.low, loss.high));
  EXPECT_THAT(map_difference(ground_truths, half, half, Workers()), FieldsAre(0, 0, 0));
}

TEST(Agreement, IsFullWithItself) {
  Detections many{{square(0, 0), 0.95F}};
  for (int slot = 1; slot < 150; ++slot) many.push_back({square(slot), slot < 120 ? 0.9F : 0.1F});
  EXPECT_THAT(agreement({many}, {many}), about(100));
}

TEST(Agreement, LowersItsThresholdOnlyWhenLabelsAreFew) {
  const Detection first{square(0), 0.9F};
  const Detection second{square(1), 0.3F};
  const Detection faint{square(2), 0.1F};
  EXPECT_THAT(agreement({{first, second, faint}}, {{first, second}}), about(100));
  EXPECT_THAT(agreement({{first, faint}}, {{first}}), about(100 * 51.0 / 101));
  EXPECT_EQ(agreement({{{square(0), 0.04F}}}, {{first}}), std::nullopt);
}

TEST(CountChanges, CountsShiftedScoresChangedClassesAndDoubles) {
  const Detections reference{{square(0), 0.9F}, {square(1), 0.8F}, {square(2), 0.3F}, {square(3), 0.1F}};
  const Detections other{
      {square(0, 11), 0.9F}, {square(1), 0.8F, 1}, {square(0), 0.5F}, {square(3), 0.25F}, {square(2), 0.2F}};
  EXPECT_THAT(count_changes({reference}, {other}, 0.25F), FieldsAre(3, 2, 3));
}

}  // namespace
}  // namespace detquant
