#include "autograd/output_gradients.hpp"

#include <cmath>

#include "data/box.hpp"

namespace detquant {
namespace {

/// Enough for the objects of a crowded image, and few enough to compare each pair.
constexpr std::size_t most_candidates = 400;
/// Candidates with less hardly move mAP.
constexpr float lowest_score = 0.02F;
/// The usual threshold for showing a detection.
constexpr float confident_score = 0.25F;
/// The slope of the logit grows without bound towards 1.
constexpr float surest_score = 0.95F;
/// Moving each side by 2% of the box costs about as much mAP as moving the logit by 0.28.
constexpr float side_gain = 7;
/// In pixels. The error of a smaller box would outweigh all others.
constexpr double smallest_side = 8;
/// Close to the threshold of NMS.
constexpr double duplicate_iou = 0.6;
/// Brings a relative error onto the scale of a logit's.
constexpr double tensor_gain = 5;

/// The flat places of the best scores. The very best stay even if they are low, so that every image has a say.
std::vector<std::size_t> best_places(std::span<const float> scores) {
  float best = 0;
  for (const float score : scores) best = score > best ? score : best;
  const float floor = std::min(lowest_score, best / 2);
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < scores.size(); ++place) {
    if (scores[place] > floor) places.push_back(place);
  }
  const auto end = places.begin() + std::min(places.size(), most_candidates);
  std::partial_sort(places.begin(), end, places.end(), [&](std::size_t one, std::size_t other) {
    return std::tie(scores[other], one) < std::tie(scores[one], other);
  });
  places.erase(end, places.end());
  return places;
}

}  // namespace

float gain_of_side(double size) { return side_gain / static_cast<float>(std::max(smallest_side, size)); }

std::vector<WeighedCandidate> weigh_candidates(const Tensor& boxes, const Tensor& scores) {
  const auto classes = static_cast<std::size_t>(scores.shape()[2]);
  const std::size_t image_size = scores.shape()[1] * classes;
  const std::span<const float> all = scores.values<float>();
  const auto box_at = [sides = boxes.values<float>(), classes](std::size_t place) {
    const float* box = &sides[place / classes * 4];
    return Box{box[0], box[1], box[2], box[3]};
  };
  std::vector<WeighedCandidate> candidates;
  for (std::size_t first = 0; first < all.size(); first += image_size) {
    std::vector<std::size_t> places = best_places(all.subspan(first, image_size));
    for (std::size_t& place : places) place += first;
    for (const std::size_t place : places) {
      const Box box = box_at(place);
      const float score = std::min(all[place], surest_score);
      // Candidates for one object share its weight, by their scores.
      double rivals = 0;
      for (const std::size_t other : places) {
        if (other == place || (other % classes == place % classes && iou(box, box_at(other)) > duplicate_iou))
          rivals += all[other];
      }
      candidates.push_back(
          {place, score * score / rivals, {gain_of_side(box.right - box.left), gain_of_side(box.bottom - box.top)}});
    }
  }
  return candidates;
}

DetectionGradients random_detection_gradients(const Tensor& boxes, const Tensor& scores, Random& random) {
  DetectionGradients gradients{Tensor(DType::float32, boxes.shape()), Tensor(DType::float32, scores.shape())};
  const auto classes = static_cast<std::size_t>(scores.shape()[2]);
  for (const auto& [place, weight, side_gains] : weigh_candidates(boxes, scores)) {
    const float score = std::min(scores.values<float>()[place], surest_score);
    const auto amplitude = static_cast<float>(std::sqrt(weight));
    gradients.weight += weight;
    gradients.scores.writable<float>()[place] = random.sign() * amplitude / (score * (1 - score));
    for (std::size_t side = 0; side < 4; ++side)
      gradients.boxes.writable<float>()[place / classes * 4 + side] += random.sign() * amplitude * side_gains[side % 2];
    if (score >= confident_score) gradients.classes.insert(static_cast<int>(place % classes));
  }
  return gradients;
}

Tensor random_tensor_gradient(const Tensor& values, Random& random) {
  double energy = 0;
  for (const float value : values.values<float>()) energy += static_cast<double>(value) * value;
  const auto amplitude = static_cast<float>(energy > 0 ? tensor_gain / std::sqrt(energy) : 0);
  Tensor gradient(DType::float32, values.shape());
  for (float& value : gradient.writable<float>()) value = random.sign() * amplitude;
  return gradient;
}

}  // namespace detquant
