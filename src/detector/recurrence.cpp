#include "detector/recurrence.hpp"

#include <algorithm>

namespace detquant {
namespace {

constexpr double shrink = 0.8;
constexpr double same_object_iou = 0.7;
constexpr DetectionOptions likely_objects{.conf = 0.1F, .iou = 0.5F, .max_det = 20};

/// `small` at the top left of a grey image of the given size.
Image on_canvas(const Image& small, Size size) {
  Image canvas{size.width, size.height, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height, 114)};
  for (std::size_t row = 0; row < static_cast<std::size_t>(small.height); ++row) {
    std::copy_n(&small.rgb[3 * row * small.width], 3 * small.width, &canvas.rgb[3 * row * size.width]);
  }
  return canvas;
}

}  // namespace

double recurrence(const Predictor& predictor, const NumberedImage& image, const Preprocess& preprocess) {
  const Detections first = predictor.detect({&image, 1}, preprocess, likely_objects).front();
  if (first.empty()) return 0;
  const Size small{std::max(1, static_cast<int>(image.width * shrink)),
                   std::max(1, static_cast<int>(image.height * shrink))};
  const NumberedImage copy{on_canvas(mirrored(resize(image, small)), {image.width, image.height}), image.number};
  const Detections second = predictor.detect({&copy, 1}, preprocess, likely_objects).front();

  const double across = static_cast<double>(small.width) / image.width;
  const double down = static_cast<double>(small.height) / image.height;
  double total = 0;
  for (const Detection& found : first) {
    const Box expected{small.width - found.box.right * across, found.box.top * down,
                       small.width - found.box.left * across, found.box.bottom * down};
    const auto again = std::ranges::find_if(second, [&](const Detection& other) {
      return other.label == found.label && iou(other.box, expected) > same_object_iou;
    });
    // A product, so that a crowd of doubtful boxes does not outweigh one sure one.
    if (again != second.end()) total += found.score * again->score;
  }
  return total;
}

}  // namespace detquant
