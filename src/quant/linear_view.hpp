#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "graph/operators.hpp"

namespace detquant {

/// A Conv, ConvTranspose, MatMul or Gemm with constant weights, seen as rows of inputs times a matrix of filters.
/// A matrix product is a 1x1 convolution over its rows. A filter is laid out as runtimes multiply it: the kernel's
/// rows, its columns, then channels.
struct LinearView {
  ConvGeometry geometry;
  bool is_transposed = false;  ///< A ConvTranspose, whose stride and padding belong to its output.
  bool has_channels_last = false;
  bool takes_bias = true;  ///< Else an Add must follow it for one.
  Tensor weights;          ///< As the node stores them.
  std::int64_t filter_axis = 0;
  std::vector<float> bias;  ///< Zeros if the node has none.

  /// Calls visit(filter, column, place) for each weight: its row and column in the matrix, and its place in `weights`.
  void for_each_weight(const auto& visit) const {
    const std::int64_t taps = geometry.taps();
    const std::int64_t channels = geometry.group_channels;
    const std::int64_t filter_stride = filter_axis == 0 ? channels * taps : taps;
    const std::int64_t channel_stride = filter_axis == 0 ? taps : geometry.filters * taps;
    for (std::int64_t filter = 0; filter < geometry.filters; ++filter) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (std::int64_t tap = 0; tap < taps; ++tap)
          visit(filter, tap * channels + channel, filter * filter_stride + channel * channel_stride + tap);
      }
    }
  }

  /// The row and column in the matrix of the weight at this place.
  std::pair<std::size_t, std::size_t> position_of(std::size_t place) const;
  /// The shape of one number for each filter that broadcasts over `weights`.
  Shape filter_shape() const;
  /// The input channel that a column of this filter reads.
  std::size_t channel_of(std::size_t filter, std::size_t column) const {
    return filter / geometry.group_filters() * geometry.group_channels + column % geometry.group_channels;
  }

  /// The input's row (axis 0) or column that a tap reads for this row or column of the output. Negative for none.
  std::int64_t input_place(std::size_t axis, std::int64_t output_place, std::int64_t tap) const;
};

/// Absent for any other node, and for a form that we do not cover, such as a Gemm that scales its result.
std::optional<LinearView> linear_view(const Graph& graph, const Shapes& shapes, const Node& node);

/// A tensor with its channels last as [1, channels, rows, 1], so that algorithms see only feature maps.
Shape as_feature_map(const Shape& shape, bool has_channels_last);
Tensor as_feature_map(const Tensor& tensor, bool has_channels_last);

}  // namespace detquant
