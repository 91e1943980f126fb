#pragma once

#include <map>
#include <string>

#include "core/workers.hpp"
#include "execute/samples.hpp"
#include "graph/shapes.hpp"

namespace detquant {

using TensorFigures = std::map<std::string, double>;

/// The largest magnitude of each float32 tensor that these nodes make or read, other than constants.
TensorFigures measure_peaks(const Graph& graph, const Shapes& shapes, const std::vector<const Node*>& nodes,
                            const Samples& samples, const Workers& workers);

/// By each node's output: its relative error if that node alone ran in FP16. About 0.0004 is plain rounding.
TensorFigures measure_fp16_errors(const Graph& graph, const Shapes& shapes, const std::vector<const Node*>& nodes,
                                  const Samples& samples, const Workers& workers);

/// The same for a constant that is stored in FP16.
double fp16_error(const Tensor& constant);

}  // namespace detquant
