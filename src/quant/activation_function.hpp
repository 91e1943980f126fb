#pragma once

#include <algorithm>
#include <cmath>

#include "quant/fused_graph.hpp"

namespace detquant {

/// A fused op of that kind, for one number. With no op it is the identity. The defaults of attributes are ONNX's.
class ActivationFunction {
 public:
  explicit ActivationFunction(const FusedOp* op = nullptr) {
    if (op && op->gate) {
      form_ = op->gate->is("Sigmoid") ? Form::swish : Form::hard_swish;
      slope = op->gate->attribute("alpha", 0.2F);
      offset = op->gate->attribute("beta", 0.5F);
    } else if (op) {
      slope = op->node->is("Relu") ? 0 : op->node->attribute("alpha", 0.01F);
    }
  }

  float operator()(float x) const {
    if (form_ == Form::swish) return x / (1 + std::exp(-x));
    if (form_ == Form::hard_swish) return x * std::clamp(slope * x + offset, 0.F, 1.F);
    return x < 0 ? slope * x : x;
  }

  float slope = 1;   ///< Of a leaky unit below zero, or of a hard gate.
  float offset = 0;  ///< Of a hard gate.

 private:
  enum class Form { leaky, swish, hard_swish };
  Form form_ = Form::leaky;
};

}  // namespace detquant
