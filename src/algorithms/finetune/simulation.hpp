#pragma once

#include <map>

#include "quant/qmodel.hpp"

namespace detquant {

/// A float graph that computes what a quantized model does, in true values, so that gradients can pass through it. It
/// has FakeQuantize nodes where the model rounds to 8 bits.
struct Simulation {
  /// The inputs that take an activation's parameters, as lists.
  struct Quantizer {
    std::string scales;
    std::string zero_points;
  };

  /// The inputs that take a layer's weights. Only one with a single group has the first two.
  struct Layer {
    std::string weights;  ///< As `dequantized_weights` gives them.
    std::string gains;    ///< A factor for each filter.
    std::string bias;
  };

  Graph graph;
  Tensors parameters;  ///< The model's values for all those inputs.
  std::map<TensorId, Quantizer> quantizers;
  std::map<OpId, Layer> layers;
};

/// With the float model's weights.
Simulation simulate_activations(const QModel& model);
/// With the quantized weights too.
Simulation simulate_all(const QModel& model);

/// The floats that a layer's quantized weights stand for, laid out as its node stores them.
Tensor dequantized_weights(const QModel& model, OpId layer);

}  // namespace detquant
