#pragma once

#include <functional>
#include <optional>
#include <set>

#include "autograd/backward.hpp"
#include "detector/head.hpp"
#include "execute/parts.hpp"

namespace detquant {

/// Tensors that are looked at together.
struct Watched {
  Names values;
  std::string weighing;  ///< The tensor whose gradient is wanted with them, if any.
};

/// What the float model detects in one sample, as far as the gradients follow it.
struct Probed {
  double weight = 0;
  std::set<int> classes;
};

/// Runs a float graph and shows the tensors inside it, with their effect on the detections. It does so a part at a
/// time. For gradients it keeps the layers' outputs, and computes the activation functions again on the way back.
class Probe {
 public:
  /// Takes the number of a `Watched`, tensors that include its values, and its gradient if one reaches it.
  using Viewer = std::function<void(std::size_t, const Tensors&, const Tensor*)>;

  /// The watched tensors are in the order in which they are made.
  Probe(Graph graph, const Tensors& sample, const std::optional<Head>& head, const std::vector<Watched>& watched);

  void show_values(Tensors sample, const Viewer& view) const;
  /// `values` are the sample's. The gradients start with random signs, and take about twice as long as the values.
  Probed show_gradients(Tensors values, std::uint64_t seed, const Viewer& view) const;

  const std::set<std::string>& stops() const { return backward_.stops; }

  /// The size of what a run with gradients keeps.
  std::size_t bytes() const { return bytes_; }

 private:
  Probed add_output_gradients(Tensors& values, std::uint64_t seed) const;

  std::vector<Watched> watched_;
  std::vector<std::size_t> firsts_;  ///< Of the watched: the first in each part, and then their number.
  std::optional<Decoded> decoded_;
  DecodedExtras extras_;
  Size input_;
  Backward backward_;
  PartSessions forward_parts_;
  PartSessions backward_parts_;
  std::size_t bytes_ = 0;
};

}  // namespace detquant
