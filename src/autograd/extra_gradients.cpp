#include "autograd/extra_gradients.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "metrics/overlap.hpp"

namespace detquant {
namespace {

/// A point with this sigma counts as much as a side of the box does. It is about the mean of COCO's.
constexpr double usual_sigma = 0.07;
/// All of an object's points together count as much as this many sides, and its mask's edge as this many logits. They
/// are the model's job. More buys agreement with float layers, and starts to cost speed.
constexpr double sides_for_keypoints = 24;
constexpr double logits_for_mask = 16;

/// The prototypes' cells inside a box.
std::vector<std::size_t> cells_in(std::span<const float> box, const Shape& shape, Size input) {
  const auto cell = [](float position, std::int64_t cells, int side) {
    const auto last = static_cast<float>(cells - 1);
    return static_cast<std::int64_t>(
        std::fmin(std::fmax(position * static_cast<float>(cells) / static_cast<float>(side), 0.F), last));
  };
  std::vector<std::size_t> cells;
  for (std::int64_t y = cell(box[1], shape[2], input.height); y <= cell(box[3], shape[2], input.height); ++y) {
    for (std::int64_t x = cell(box[0], shape[3], input.width); x <= cell(box[2], shape[3], input.width); ++x)
      cells.push_back(y * shape[3] + x);
  }
  return cells;
}

}  // namespace

Tensor random_oriented_gradients(const Tensor& oriented, const Tensor& boxes, const Tensor& scores, Random& random) {
  Tensor gradients(DType::float32, oriented.shape());
  for (const WeighedCandidate& candidate : weigh_candidates(boxes, scores)) {
    const std::size_t first = candidate.place / scores.shape()[2] * 5;
    const std::span<const float> box = oriented.values<float>().subspan(first, 5);
    const std::span<float> own = gradients.writable<float>().subspan(first, 5);
    for (const std::size_t axis : {0, 1}) {
      const float gain = static_cast<float>(std::sqrt(candidate.weight)) * gain_of_side(box[2 + axis]);
      for (const float side : {-0.5F, 0.5F}) {
        const float push = random.sign() * gain;
        own[0] += push * (axis == 0 ? std::cos(box[4]) : -std::sin(box[4]));
        own[1] += push * (axis == 0 ? std::sin(box[4]) : std::cos(box[4]));
        own[2 + axis] += push * side;
        // A turn moves the points of a side by a quarter of its length on average.
        own[4] += random.sign() * gain * box[3 - axis] / 4;
      }
    }
  }
  return gradients;
}

Tensor random_keypoint_gradients(const Tensor& keypoints, const Tensor& boxes, const Tensor& scores, Random& random) {
  Tensor gradients(DType::float32, keypoints.shape());
  const std::size_t count = keypoints.shape()[2] / 3;
  for (const auto& [place, weight, side_gains] : weigh_candidates(boxes, scores)) {
    const std::size_t first = place / scores.shape()[2] * 3 * count;
    const auto visibility = [&](std::size_t point) {
      return std::clamp(keypoints.values<float>()[first + 3 * point + 2], 0.F, 1.F);
    };
    double visible = 1;
    for (std::size_t point = 0; point < count; ++point) visible += visibility(point);
    for (std::size_t point = 0; point < count; ++point) {
      const double amplitude = std::sqrt(weight * sides_for_keypoints * visibility(point) / (2 * visible));
      const double gain = std::sqrt(side_gains[0] * side_gains[1]) * usual_sigma / keypoint_sigma(point, count);
      const std::span<float> own = gradients.writable<float>().subspan(first + 3 * point, 3);
      own[0] += random.sign() * static_cast<float>(amplitude * gain);
      own[1] += random.sign() * static_cast<float>(amplitude * gain);
      own[2] += random.sign() * static_cast<float>(std::sqrt(weight / visible));
    }
  }
  return gradients;
}

MaskGradients random_mask_gradients(const Tensor& coefficients, const Tensor& prototypes, const Tensor& boxes,
                                    const Tensor& scores, Size input, Random& random) {
  MaskGradients gradients{Tensor(DType::float32, coefficients.shape()), Tensor(DType::float32, prototypes.shape())};
  const Shape& shape = prototypes.shape();
  const std::size_t planes = shape[1];
  const std::size_t area = shape[2] * shape[3];
  for (const WeighedCandidate& candidate : weigh_candidates(boxes, scores)) {
    const std::size_t row = candidate.place / scores.shape()[2];
    const std::size_t first = row / scores.shape()[1] * planes * area;
    const std::span<const float> own = coefficients.values<float>().subspan(row * planes, planes);
    const std::vector<std::size_t> cells = cells_in(boxes.values<float>().subspan(4 * row, 4), shape, input);
    std::vector<float> slopes(cells.size());
    for (std::size_t plane = 0; plane < planes; ++plane) {
      const float* values = &prototypes.values<float>()[first + plane * area];
      for (std::size_t at = 0; at < cells.size(); ++at) slopes[at] += own[plane] * values[cells[at]];
    }
    // The sigmoid's slope, which is large only along the edge.
    for (float& slope : slopes) slope = 1 / (2 + 2 * std::cosh(slope));
    const double total = std::accumulate(slopes.begin(), slopes.end(), 1.0);
    for (float& slope : slopes)
      slope = random.sign() * static_cast<float>(std::sqrt(logits_for_mask * candidate.weight * slope / total));
    for (std::size_t plane = 0; plane < planes; ++plane) {
      const float* values = &prototypes.values<float>()[first + plane * area];
      float* at_prototype = &gradients.prototypes.writable<float>()[first + plane * area];
      float& at_coefficient = gradients.coefficients.writable<float>()[row * planes + plane];
      for (std::size_t at = 0; at < cells.size(); ++at) {
        at_coefficient += slopes[at] * values[cells[at]];
        at_prototype[cells[at]] += slopes[at] * own[plane];
      }
    }
  }
  return gradients;
}

}  // namespace detquant
