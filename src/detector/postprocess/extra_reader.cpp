#include "detector/postprocess/extra_reader.hpp"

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

std::span<const float> row_in(const Tensor& rows, std::size_t image, std::size_t row) {
  const Shape& shape = rows.shape();
  return rows.values<float>().subspan((image * shape[1] + row) * shape[2], shape[2]);
}

}  // namespace

ExtraReader::ExtraReader(const Detector& detector, const ExtraDecode& decode) : graph_{.label = detector.source.label} {
  // Every tensor of the model starts as an input, so that the builder picks no name that the model has.
  for (const auto& [name, type] : detector.shapes) graph_.inputs.push_back({name, type.dtype});
  Builder builder(graph_);
  Decoder decoder(builder);
  names_ = decode(decoder);
  for (const std::string& name : names_.names()) graph_.outputs.push_back({name});
  builder.finish();
  drop_unread_inputs(graph_);
  session_.emplace(graph_);
}

Tensors ExtraReader::decode(Tensors tensors) const {
  // An FP16 model gives FP16 where the normalised graph has floats.
  for (const Value& input : graph_.inputs) {
    Tensor& tensor = tensors.at(input.name);
    if (tensor.dtype() != input.dtype) tensor = Tensor(tensor.shape(), tensor.floats());
  }
  return session_->run(tensors);
}

void ExtraReader::add_to(Detections& detections, const Tensors& decoded, std::size_t index, Size image,
                         const Preprocess& preprocess) const {
  const Box placed =
      place_box({0, 0, static_cast<double>(image.width), static_cast<double>(image.height)}, image, preprocess);
  for (Detection& detection : detections) {
    if (!names_.keypoints.empty()) {
      const std::span<const float> numbers = row_in(decoded.at(names_.keypoints), index, detection.candidate);
      for (std::size_t at = 0; at < numbers.size(); at += 3) {
        const KeyPoint point{(numbers[at] - placed.left) * image.width / placed.side(0),
                             (numbers[at + 1] - placed.top) * image.height / placed.side(1), numbers[at + 2]};
        detection.keypoints.push_back(std::isfinite(point.x + point.y + point.score) ? point : KeyPoint{});
      }
    }
    if (names_.prototypes.empty()) continue;
    const Tensor& prototypes = decoded.at(names_.prototypes);
    detection.mask = std::make_shared<const Mask>(
        mask_from(row_in(decoded.at(names_.coefficients), index, detection.candidate),
                  prototypes.values<float>().subspan(index * prototypes.size() / prototypes.shape()[0]),
                  prototypes.shape(), detection.box, placed, image, preprocess.size));
  }
}

}  // namespace detquant
