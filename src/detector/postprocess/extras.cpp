#include "detector/postprocess/extras.hpp"

#include <algorithm>
#include <cmath>

#include "data/images/prepare.hpp"

namespace detquant {
namespace {

/// Where a row or column of the image lies among the prototypes' cells.
struct Between {
  std::int64_t before = 0;
  std::int64_t after = 0;
  float share = 0;
};

/// For the pixels that the box covers along one axis, from `first` on. `placed` is the image within the input.
std::vector<Between> cells_along(int axis, const Box& box, const Box& placed, Size image, Size input,
                                 std::int64_t cells, std::int64_t& first) {
  const double gain = static_cast<double>(cells) / (axis == 0 ? input.width : input.height);
  const double step = placed.side(axis) / (axis == 0 ? image.width : image.height);
  first = std::lrint(axis == 0 ? box.left : box.top);
  std::vector<Between> all;
  for (std::int64_t pixel = first; pixel < std::lrint(axis == 0 ? box.right : box.bottom); ++pixel) {
    const double inside = (axis == 0 ? placed.left : placed.top) + (static_cast<double>(pixel) + 0.5) * step;
    const double place = std::clamp(inside * gain - 0.5, 0.0, static_cast<double>(cells - 1));
    const auto before = static_cast<std::int64_t>(place);
    all.push_back({before, std::min(before + 1, cells - 1), static_cast<float>(place - static_cast<double>(before))});
  }
  return all;
}

/// The prototypes' sum, resized to the image, where it is positive and inside the box.
Mask mask_from(std::span<const float> coefficients, std::span<const float> prototypes, const Shape& shape,
               const Box& box, const Box& placed, Size image, Size input) {
  std::int64_t left = 0;
  std::int64_t top = 0;
  const std::vector<Between> columns = cells_along(0, box, placed, image, input, shape[3], left);
  const std::vector<Between> rows = cells_along(1, box, placed, image, input, shape[2], top);
  Mask mask{image};
  if (columns.empty() || rows.empty()) return mask;
  const std::int64_t start = rows.front().before * shape[3];
  std::vector<float> sums((rows.back().after + 1) * shape[3] - start);
  for (std::size_t plane = 0; plane < coefficients.size(); ++plane) {
    const float* values = &prototypes[plane * shape[2] * shape[3] + start];
    for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += coefficients[plane] * values[at];
  }
  std::vector<float> line(shape[2]);
  for (std::int64_t x = left; const auto& [before, after, share] : columns) {
    for (std::int64_t row = rows.front().before; row <= rows.back().after; ++row) {
      const float* sum = &sums[row * shape[3] - start];
      line[row] = sum[before] + share * (sum[after] - sum[before]);
    }
    for (std::int64_t place = x++ * image.height + top; const Between& row : rows) {
      if (line[row.before] + row.share * (line[row.after] - line[row.before]) > 0) mask.add(place, place + 1);
      ++place;
    }
  }
  return mask;
}

std::span<const float> row_in(const Tensor& rows, std::size_t row) {
  return rows.values<float>().subspan(row * rows.shape()[2], rows.shape()[2]);
}

}  // namespace

ExtraReader::ExtraReader(const ExtraValues& values, Size image, const Preprocess& preprocess)
    : values_(values),
      image_(image),
      input_(preprocess.size),
      placed_(
          place_box({0, 0, static_cast<double>(image.width), static_cast<double>(image.height)}, image, preprocess)) {}

std::optional<OrientedBox> ExtraReader::oriented_box(std::size_t row) const {
  if (!values_.contains(Extra::oriented)) return std::nullopt;
  const std::span<const float> box = row_in(values_.at(Extra::oriented), row);
  return scaled({box[0] - placed_.left, box[1] - placed_.top, box[2], box[3], box[4]}, image_.width / placed_.side(0),
                image_.height / placed_.side(1));
}

void ExtraReader::complete(Detection& detection) const {
  if (values_.contains(Extra::keypoints)) {
    const std::span<const float> numbers = row_in(values_.at(Extra::keypoints), detection.candidate);
    for (std::size_t at = 0; at < numbers.size(); at += 3) {
      const KeyPoint point{(numbers[at] - placed_.left) * image_.width / placed_.side(0),
                           (numbers[at + 1] - placed_.top) * image_.height / placed_.side(1), numbers[at + 2]};
      detection.keypoints.push_back(std::isfinite(point.x + point.y + point.score) ? point : KeyPoint{});
    }
  }
  if (!values_.contains(Extra::prototypes)) return;
  const Tensor& coefficients = values_.at(Extra::coefficients);
  const Tensor& prototypes = values_.at(Extra::prototypes);
  const std::size_t image = detection.candidate / coefficients.shape()[1];
  detection.mask = std::make_shared<const Mask>(
      mask_from(row_in(coefficients, detection.candidate),
                prototypes.values<float>().subspan(image * prototypes.size() / prototypes.shape()[0]),
                prototypes.shape(), detection.box, placed_, image_, input_));
}

}  // namespace detquant
