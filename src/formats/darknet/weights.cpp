#include "formats/darknet/weights.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace detquant {
namespace {

/// What AlexeyAB's Darknet adds to the variance when it folds a batch normalisation.
constexpr float darknet_epsilon = 1e-5F;
/// Far beyond any file, so that a count that stops here cannot overflow.
constexpr std::size_t most_weights = std::size_t{1} << 56U;

bool all_finite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values<float>(), [](float value) { return std::isfinite(value); });
}

}  // namespace

DarknetWeights::DarknetWeights(const std::filesystem::path& path) : label_(path.string()), bytes_(read_file(path)) {
  if (bytes_.starts_with("version https://git-lfs"))
    fail("{}: this is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`", label_);
  // Three numbers of the version, then the count of images seen, which has had 64 bits since version 0.2.
  std::array<std::int32_t, 2> version{};
  std::memcpy(version.data(), bytes_.data(), std::min(sizeof(version), bytes_.size()));
  header_ = std::min<std::size_t>(std::int64_t{version[0]} * 10 + version[1] >= 2 ? 20 : 16, bytes_.size());
}

Tensor DarknetWeights::take(const Shape& shape) {
  Tensor tensor(DType::float32, shape);
  std::memcpy(tensor.writable_bytes().data(), &bytes_[header_ + wanted_ * sizeof(float)], tensor.bytes().size());
  wanted_ += tensor.size();
  return tensor;
}

std::optional<DarknetWeights::Convolution> DarknetWeights::next(const Shape& filters, bool normalised,
                                                                std::size_t layer) {
  const std::int64_t count = filters[0];
  const std::size_t end = wanted_ + count * (normalised ? 4 : 1) + element_count(filters);
  if (header_ + end * sizeof(float) > bytes_.size()) {
    wanted_ = std::min(end, most_weights);
    return std::nullopt;
  }
  Tensor bias = take({count});
  const Tensor statistics = take({normalised ? 3 : 0, count});
  Tensor weights = take(filters);
  const std::int64_t length = weights.size() / count;
  for (std::int64_t filter = 0; normalised && filter < count; ++filter) {
    const auto statistic = [&](std::int64_t row) { return statistics.values<float>()[row * count + filter]; };
    const float gain = statistic(0) / std::sqrt(statistic(2) + darknet_epsilon);
    bias.writable<float>()[filter] -= statistic(1) * gain;
    for (float& weight : weights.writable<float>().subspan(filter * length, length)) weight *= gain;
  }
  if (!broken_layer_ && !(all_finite(weights) && all_finite(bias))) broken_layer_ = layer;
  return Convolution{weights, bias};
}

void DarknetWeights::check_used_by(const std::string& cfg) const {
  const std::size_t bytes = bytes_.size() - header_;
  if (bytes != wanted_ * sizeof(float)) {
    fail("{}: it holds {} weights{}, but {} needs {}. {}for another network or another number of classes", label_,
         bytes / sizeof(float), bytes % sizeof(float) == 0 ? "" : " and a part of one", cfg, wanted_,
         bytes < wanted_ * sizeof(float) ? "It is cut short, or " : "It is ");
  }
  if (broken_layer_) {
    fail(
        "{}: layer {} has a weight that is not finite, or a negative variance. Its training diverged, or it is not "
        "for {}",
        label_, *broken_layer_, cfg);
  }
}

}  // namespace detquant
