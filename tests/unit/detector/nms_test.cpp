#include "detector/postprocess/nms.hpp"

#include <gmock/gmock.h>

#include <limits>
#include <numeric>

#include "detquant/error.hpp"

namespace detquant {
namespace {

using testing::ElementsAre;
using testing::Pair;
using Floats = std::vector<float>;

Box unchanged(const Box& box) { return box; }

std::vector<std::pair<float, int>> kept(const Floats& boxes, const Floats& scores, DetectionOptions options = {},
                                        Suppression suppression = Suppression::per_class,
                                        Box (*restore)(const Box&) = unchanged) {
  const std::int64_t count = std::ssize(boxes) / 4;
  std::vector<std::pair<float, int>> result;
  for (const Detection& detection :
       select_detections(Tensor({1, count, 4}, boxes), Tensor({1, count, std::ssize(scores) / count}, scores), options,
                         suppression, restore)) {
    result.emplace_back(detection.score, detection.label);
  }
  return result;
}

TEST(SelectDetections, SaysWhichCandidateEachOneIs) {
  const Tensor boxes({1, 3, 4}, Floats{0, 0, 9, 9, 0, 0, 9, 8, 20, 20, 30, 30});
  const Detections found = select_detections(boxes, Tensor({1, 3, 2}, Floats{0, 0.5, 0, 0.6, 0.9, 0}), {},
                                             Suppression::per_class, unchanged);
  EXPECT_THAT(found, ElementsAre(testing::Field(&Detection::candidate, 2), testing::Field(&Detection::candidate, 1)));
}

TEST(SelectDetections, SuppressesWithinAClassOnly) {
  const Floats boxes{0, 0, 10, 10, 0, 0, 10, 9};
  const Floats scores{0.9F, 0, 0.8F, 0.7F};
  EXPECT_THAT(kept(boxes, scores), ElementsAre(Pair(0.9F, 0), Pair(0.7F, 1)));
  EXPECT_EQ(kept(boxes, scores, {}, Suppression::none).size(), 3U);
  EXPECT_THAT(kept(boxes, scores, {.max_det = 1}), ElementsAre(Pair(0.9F, 0)));
}

TEST(SelectDetections, KeepsWhatLiesExactlyOnAThreshold) {
  EXPECT_EQ(kept({0, 0, 10, 10, 0, 0, 10, 5}, {0.5F, 0.25F}, {.conf = 0.25F, .iou = 0.5F}).size(), 2U);
}

TEST(SelectDetections, JudgesOverlapAfterRestoring) {
  const auto clip = [](const Box& box) { return Box{box.left, box.top, std::min(box.right, 10.0), box.bottom}; };
  EXPECT_EQ(kept({0, 0, 10, 10, 0, 0, 90, 10}, {0.9F, 0.8F}, {}, Suppression::per_class, clip).size(), 1U);
}

TEST(SelectDetections, KeepsOneOfTheBoxesWithNoArea) {
  EXPECT_THAT(kept({0, 0, 5, 0, 20, 0, 30, 0}, {0.9F, 0, 0, 0.8F}), ElementsAre(Pair(0.9F, 0)));
}

TEST(SelectDetections, PassesOverValuesThatAreNotFinite) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(kept({0, 0, 1, 1, 0, 0, nan, 1}, {nan, infinity, 0.5F, 1, 1, 1}), ElementsAre(Pair(0.5F, 2)));
}

TEST(SelectDetections, TakesTheBest3000AndTheFirstOfEquals) {
  Floats scores(20000, 0.5F);
  scores.back() = 0.6F;
  const auto tied = kept({0, 0, 1, 1}, scores, {.max_det = 9999}, Suppression::none);
  ASSERT_EQ(tied.size(), 3000U);
  EXPECT_EQ(tied.front().second, 19999);
  EXPECT_EQ(tied.back().second, 2998);
  std::iota(scores.begin(), scores.end(), 1);
  EXPECT_EQ(kept({0, 0, 1, 1}, scores, {.max_det = 9999}, Suppression::none).back().second, 17000);
}

TEST(SelectDetections, ChecksShapes) {
  const auto select = [](int boxes, int scores) {
    return select_detections(Tensor(DType::float32, {1, boxes, 4}), Tensor(DType::float32, {1, scores, 3}), {},
                             Suppression::none, unchanged);
  };
  EXPECT_TRUE(select(0, 0).empty());
  EXPECT_THROW(select(2, 3), Error);
}

}  // namespace
}  // namespace detquant
