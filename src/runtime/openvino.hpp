#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace detquant {

/// The property that says in which type it computes floats.
constexpr const char* openvino_precision = "INFERENCE_PRECISION_HINT";

/// On this CPU it computes floats in bfloat16, unless it is told otherwise.
bool openvino_prefers_bf16();

/// A node as OpenVINO runs it, after its own fusions.
struct OpenVinoNode {
  std::string name;    ///< Mostly that of the first node fused into it.
  std::string op;      ///< Such as "Convolution" or "GroupConvolution".
  std::string kernel;  ///< Such as "jit_avx512_i8".
  double ms = 0;
  bool integer = false;  ///< It reads 8-bit integers.
};

std::vector<OpenVinoNode> profile_on_openvino(const Graph& graph, const Tensors& inputs, int threads = 1,
                                              int rounds = 1);

}  // namespace detquant
