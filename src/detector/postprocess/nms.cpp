#include "detector/postprocess/nms.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace detquant {
namespace {

constexpr std::size_t most_candidates = 3000;  // Bounds the time of NMS, with room for many rivals of each detection.
constexpr std::size_t scores_in_a_block = 64;  // Few enough that most blocks hold no score over the threshold.

struct Candidate {
  float score = 0;
  std::size_t index = 0;  ///< Into the scores.
};

bool is_better(const Candidate& first, const Candidate& second) {
  return first.score != second.score ? first.score > second.score : first.index < second.index;
}

/// Leaves the worst of those it keeps at the back.
void keep_best(std::vector<Candidate>& candidates) {
  if (candidates.size() <= most_candidates) return;
  std::ranges::nth_element(candidates, candidates.begin() + most_candidates - 1, is_better);
  candidates.resize(most_candidates);
}

/// It counts, where it could stop at the first, so that the compiler can use SIMD.
bool are_all_under(std::span<const float> scores, float lowest) {
  unsigned under = 0;
  for (const float score : scores) under += score < lowest ? 1 : 0;
  return under == scores.size();
}

std::vector<Candidate> best_candidates(std::span<const float> corners, std::span<const float> scores,
                                       std::size_t classes, float conf) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  std::vector<Candidate> candidates;
  float lowest = conf;
  for (std::size_t begin = 0; begin < scores.size(); begin += scores_in_a_block) {
    const std::size_t end = std::min(begin + scores_in_a_block, scores.size());
    if (are_all_under(scores.subspan(begin, end - begin), lowest)) continue;
    for (std::size_t index = begin; index < end; ++index) {
      const float score = scores[index];
      if (score < lowest || score == 0) continue;
      if (!is_finite(score) || !std::ranges::all_of(corners.subspan(index / classes * 4, 4), is_finite)) continue;
      candidates.push_back({score, index});
      // A damaged model can put millions of scores over `conf`, so the bar rises as the list fills.
      if (candidates.size() == 2 * most_candidates) {
        keep_best(candidates);
        lowest = std::nextafter(candidates.back().score, std::numeric_limits<float>::infinity());
      }
    }
  }
  keep_best(candidates);
  std::ranges::sort(candidates, is_better);
  return candidates;
}

/// OpenCV's rule and rounding. Boxes that were clipped to nothing all count as one, so they cannot fill the list.
bool suppresses(const Detection& kept, const Detection& other, float most_overlap) {
  if (kept.box.area() + other.box.area() <= std::numeric_limits<double>::epsilon()) return most_overlap < 1;
  if (kept.label != other.label) return false;
  const double upright = iou(kept.box, other.box);
  const double overlap =
      upright > 0 && kept.oriented && other.oriented ? iou(*kept.oriented, *other.oriented) : upright;
  return 1 - static_cast<float>(1 - overlap) > most_overlap;
}

}  // namespace

Detections select_detections(const Tensor& boxes, const Tensor& scores, const DetectionOptions& options,
                             Suppression suppression, const std::function<Box(const Box&)>& restore,
                             const std::function<std::optional<OrientedBox>(std::size_t row)>& oriented_box) {
  const Shape& shape = scores.shape();
  if (shape.size() != 3 || shape[0] != 1 || boxes.shape() != Shape{1, shape[1], 4}) {
    fail("expected boxes [1, N, 4] and scores [1, N, C], got {} and {}", boxes.shape(), shape);
  }
  const std::span<const float> corners = boxes.values<float>();
  const auto classes = static_cast<std::size_t>(shape[2]);
  Detections kept;
  for (const auto& [score, index] : best_candidates(corners, scores.values<float>(), classes, options.conf)) {
    if (std::ssize(kept) >= options.max_det) break;
    const auto box = corners.subspan(index / classes * 4, 4);
    Detection next{restore({box[0], box[1], box[2], box[3]}), score, static_cast<int>(index % classes),
                   index / classes};
    if (oriented_box) next.oriented = oriented_box(next.candidate);
    const auto suppresses_next = [&](const Detection& better) { return suppresses(better, next, options.iou); };
    if (suppression == Suppression::none || std::ranges::none_of(kept, suppresses_next)) kept.push_back(next);
  }
  return kept;
}

}  // namespace detquant
