#pragma once

#include <vector>

#include "quantize/body.hpp"
#include "targets/target.hpp"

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
    fused,    ///< An integer step makes it, but it stays in floats, with a factor for each channel.
  };
  std::vector<bool> integer;  ///< For each step.
  std::vector<bool> gated;    ///< For each step.
  std::vector<Form> forms;    ///< For each wire.
  std::vector<bool> rounded;  ///< For each wire: its codes are made there, not passed on.
  std::vector<bool> exits;    ///< For each wire: it is native, and something reads it as floats.

  /// It has an encoding: it holds codes, or is fused.
  bool coded(WireId wire) const { return forms[wire] != Form::floats; }
  bool fused(WireId wire) const { return forms[wire] == Form::fused; }
};

Wiring wire_up(const Body& body, const Precisions& precisions, const TargetRules& target);

}  // namespace detquant
