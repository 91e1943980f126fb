#pragma once

#include <map>

#include "quant/qmodel.hpp"

namespace detquant {

/// Where a lowered linear layer keeps what GPTQ reads and changes.
struct LayerTensors {
  std::string quantized_input;
  std::string weights;
  std::string weight_scales;
  std::string bias;
  std::string bias_scales;
};

struct Lowered {
  Graph graph;
  std::map<OpId, LayerTensors> layers;  ///< The integer ones.
};

/// The model as a graph with QuantizeLinear and DequantizeLinear nodes.
Lowered lower(const QModel& model);

/// Writes a layer's weights again, after they have changed in the model.
void update_weights(Lowered& lowered, const QModel& model, OpId layer);

}  // namespace detquant
