#pragma once

#include <vector>

#include "quantize/body.hpp"

namespace detquant {

enum class LayerPrecision {
  int8,
  int8_gated,  ///< The Swish or hard-swish after it has a scale for each channel, for one more integer operation.
  float32,
};

/// One entry for each step. Only those of convolutions count.
using Precisions = std::vector<LayerPrecision>;

/// Which steps run as integers and which wires hold codes, as follows from the convolutions' precisions.
struct Wiring {
  enum class Form {
    floats,
    native,   ///< An integer step makes it.
    entered,  ///< It is made in float, and quantized for an integer step.
  };
  std::vector<bool> integer;  ///< For each step.
  std::vector<bool> gated;    ///< For each step.
  std::vector<Form> forms;    ///< For each wire.
  std::vector<bool> rounded;  ///< For each wire: its codes are made there, not passed on.
  std::vector<bool> exits;    ///< For each wire: it is native, and something reads it as floats.

  bool coded(WireId wire) const { return forms[wire] != Form::floats; }
};

Wiring wire_up(const Body& body, const Precisions& precisions);

}  // namespace detquant
