#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace detquant {

/// How a converted model's tensor holds the values of one of the source's. By default, as they are.
struct Mapping {
  /// The converted channel is `gain` times a channel of the source, plus `offset`. Equalization, padding and shuffles
  /// do that.
  struct Channel {
    std::optional<std::int64_t> source;
    float gain = 1;
    float offset = 0;
  };

  Ints axes;                      ///< For each of the source's axes, the converted tensor's.
  std::vector<Channel> channels;  ///< For feature maps.

  /// `own` as the source would hold it. What it lacks is taken from `wanted`.
  Tensor to_source(const Tensor& own, const Tensor& wanted) const;

  /// `wanted` as the converted model would hold it. What it lacks is taken from `own`.
  Tensor to_converted(const Tensor& wanted, const Tensor& own) const;

  /// Whether it can be applied to tensors of these shapes.
  bool suits(const Shape& own, const Shape& wanted) const;
  /// Some channel has another place in the source.
  bool reorders() const;
};

/// A mapping, and the relative error that it leaves on a sample of the elements.
struct Likeness {
  Mapping mapping;
  double error = 0;
};

/// The same values, at most in another order of axes. Absent if the sizes differ.
std::optional<Likeness> liken_plainly(const Tensor& own, const Tensor& wanted);

/// Channel by channel, each with a gain and an offset. `search` also looks for channels in other places.
std::optional<Likeness> liken_by_channel(const Tensor& own, const Tensor& wanted, bool search);

/// Fits the gains and offsets again, on all the elements.
void refine(Mapping& mapping, const Tensor& own, const Tensor& wanted);

}  // namespace detquant
