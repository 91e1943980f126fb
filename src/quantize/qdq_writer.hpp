#pragma once

#include <string>
#include <vector>

#include "graph/edit.hpp"
#include "quantize/filters.hpp"

namespace detquant {

/// Where an integer convolution keeps what the fit reads and changes.
struct ConvTensors {
  StepId step = 0;
  std::string input_codes;
  std::string weights;
  std::string weight_scales;
  std::string bias;
  std::string bias_scales;
};

struct QuantizedGraph {
  Graph graph;
  std::vector<ConvTensors> convolutions;  ///< In the order in which they run.
};

/// The logits that a sigmoid in 8 bits can tell from 0 and 1.
constexpr Coding logit_coding{6.3F / 127, 128};
/// A gate's values from 0 to 1.
constexpr Coding gate_coding{1.F / top_code, 0};
/// TFLite prescribes it for a sigmoid and a softmax.
constexpr Coding probability_coding{1.F / 256, 0};

/// Writes a convolution's constants, with both wires' factors and the output's zero points folded in.
void store_filters(Graph& graph, const ConvTensors& names, const ConvGeometry& geometry, const RoundedFilters& filters,
                   const Encoding& input, const Encoding& output, const CodeLimits& limits);

/// Adds Q and DQ nodes with uint8 codes, and integer convolutions, to a graph.
class QdqWriter : public Builder {
 public:
  explicit QdqWriter(Graph& graph) : Builder(graph), written_(graph) {}

  std::string quantize(const std::string& tensor, Coding coding, const std::string& output = {});
  std::string dequantize(const std::string& codes, Coding coding, const std::string& output = {});
  std::string round(const std::string& tensor, Coding coding, const std::string& output = {}) {
    return dequantize(quantize(tensor, coding), coding, output);
  }

  /// Gives a convolution, which has only its first input so far, its weights and bias, each rounded to the nearest.
  ConvTensors add_filters(Node& conv, const Filters& filters, const Encoding& input, const Encoding& output,
                          const CodeLimits& limits);

  /// The codes of gain * x + shift, where `view` is x with a factor for each channel. A depthwise 1x1 convolution is
  /// the fastest way to undo those.
  std::string true_values(const std::string& view, const Encoding& input, float gain, float shift, Coding coding,
                          bool per_tensor = false);

 private:
  Names with_scale(const std::string& tensor, Coding coding);

  Graph& written_;
};

}  // namespace detquant
