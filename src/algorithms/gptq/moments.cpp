#include "algorithms/gptq/moments.hpp"

#include <cmath>

#include "algorithms/gptq/kernels/gram.hpp"
#include "algorithms/gptq/kernels/patches.hpp"

namespace detquant {
namespace {

/// Outputs are rounded to 13 bits, far finer than the 8 that the fit can reach, so that one integer product does all.
constexpr int largest_output = gram_largest_product / 255;

std::vector<std::size_t> first_columns(const std::vector<SampledOutputs>& outputs) {
  std::vector<std::size_t> firsts{0};
  for (const SampledOutputs& sample : outputs) firsts.push_back(firsts.back() + sample.places.size());
  return firsts;
}

/// An odd number of blocks, so that the rows do not all fall into the same sets of the cache.
std::size_t padded(std::size_t length) {
  return ((length + gram_alignment - 1) / gram_alignment | 1U) * gram_alignment;
}

}  // namespace

Patches::Patches(const LinearView& layer, const Shape& output_shape, const std::vector<CachedTensor>& quantized,
                 int zero_point, const std::vector<SampledOutputs>& outputs, const Workers& workers)
    : layer_(layer),
      geometry_(layer.geometry),
      firsts_(first_columns(outputs)),
      inputs_(geometry_.groups * geometry_.filter_size() + 1, padded(firsts_.back())),
      outputs_(geometry_.filters, inputs_.columns()),
      units_(geometry_.filters) {
  std::fill_n(inputs_[inputs_.rows() - 1], firsts_.back(), 1);
  workers.for_each(quantized.size(), [&](std::size_t sample) {
    gather_inputs(as_feature_map(quantized[sample](), layer.has_channels_last), zero_point, output_shape,
                  outputs[sample].places, firsts_[sample]);
  });
  gather_outputs(outputs, workers);
}

void Patches::gather_inputs(const Tensor& quantized, int zero_point, const Shape& output_shape,
                            const std::vector<std::int32_t>& places, std::size_t first) {
  const Shape& shape = quantized.shape();
  const std::int64_t output_area = output_shape[2] * output_shape[3];
  Matrix<std::int32_t> offsets(geometry_.taps(), places.size());
  for (std::size_t index = 0; index < places.size(); ++index) {
    const std::int64_t image = places[index] / output_area;
    const std::int64_t output_row = places[index] % output_area / output_shape[3];
    const std::int64_t output_column = places[index] % output_shape[3];
    for (std::int64_t tap = 0; tap < geometry_.taps(); ++tap) {
      const std::int64_t row = layer_.input_place(0, output_row, tap / geometry_.kernel[1]);
      const std::int64_t column = layer_.input_place(1, output_column, tap % geometry_.kernel[1]);
      const bool inside = row >= 0 && row < shape[2] && column >= 0 && column < shape[3];
      offsets[tap][index] =
          inside ? static_cast<std::int32_t>((image * shape[1] * shape[2] + row) * shape[3] + column) : -1;
    }
  }
  const auto values = quantized.values<std::uint8_t>();
  for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
    const std::int64_t first_row =
        channel / geometry_.group_channels * geometry_.filter_size() + channel % geometry_.group_channels;
    for (std::int64_t tap = 0; tap < geometry_.taps(); ++tap) {
      gather_centred(values, channel * shape[2] * shape[3], {offsets[tap], places.size()}, zero_point,
                     inputs_[first_row + tap * geometry_.group_channels] + first);
    }
  }
}

void Patches::gather_outputs(const std::vector<SampledOutputs>& outputs, const Workers& workers) {
  std::vector<Tensor> tensors(outputs.size());
  workers.for_each(outputs.size(), [&](std::size_t sample) { tensors[sample] = outputs[sample].values(); });
  workers.for_each(geometry_.filters, [&](std::size_t filter) {
    float coarsest = 0;
    for (const SampledOutputs& sample : outputs) coarsest = std::max(coarsest, sample.scales[filter]);
    units_[filter] = static_cast<double>(coarsest) * INT16_MAX / largest_output;
    for (std::size_t sample = 0; sample < outputs.size(); ++sample) {
      const std::size_t count = outputs[sample].places.size();
      const auto gain = static_cast<float>(outputs[sample].scales[filter] / units_[filter]);
      std::ranges::transform(
          tensors[sample].values<std::int16_t>().subspan(filter * count, count), outputs_[filter] + firsts_[sample],
          [gain](float value) { return static_cast<std::int16_t>(value * gain + std::copysign(0.5F, value)); });
    }
  });
}

Moments Patches::moments(std::size_t group, const Workers& workers) const {
  const std::size_t size = geometry_.filter_size();
  const std::size_t filters = geometry_.group_filters();
  std::vector<const std::int16_t*> rows;
  for (std::size_t index = 0; index < size; ++index) rows.push_back(inputs_[group * size + index]);
  rows.push_back(inputs_[inputs_.rows() - 1]);
  for (std::size_t filter = 0; filter < filters; ++filter) rows.push_back(outputs_[group * filters + filter]);

  Moments moments{.count = std::max<double>(1, firsts_.back()),
                  .sums = gram(rows, size + 1, inputs_.columns(), workers)};
  for (std::size_t index = 0; index < size; ++index)
    moments.mean_x.push_back(moments.sums[size][index] / moments.count);
  for (std::size_t filter = 0; filter < filters; ++filter) {
    moments.y_units.push_back(units_[group * filters + filter]);
    moments.mean_y.push_back(moments.y_units.back() * moments.sums[size + 1 + filter][size] / moments.count);
  }
  return moments;
}

}  // namespace detquant
