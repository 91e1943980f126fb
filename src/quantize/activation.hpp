#pragma once

#include <algorithm>
#include <cmath>

#include "quantize/body.hpp"

namespace detquant {

/// An activation step as a function of one number. With no step it is the identity.
class Activation {
 public:
  explicit Activation(const Step* step = nullptr) {
    if (step && step->gate) {
      form_ = step->gate->is("Sigmoid") ? Form::swish : Form::hard_swish;
      slope = step->gate->attribute("alpha", 0.2F);
      offset = step->gate->attribute("beta", 0.5F);
    } else if (step) {
      slope = step->node->is("Relu") ? 0 : step->node->attribute("alpha", 0.01F);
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
