#include <fmt/format.h>

#include "diagnose/layers/suspect.hpp"

namespace detquant {
namespace {

/// The number of values that the weights take, if they are few enough for 8 bits with one scale.
std::optional<std::size_t> count_levels(const std::vector<float>& weights) {
  const std::set<float> levels(weights.begin(), weights.end());
  return levels.size() <= 256 && 2 * levels.size() < weights.size() ? std::optional(levels.size()) : std::nullopt;
}

}  // namespace

std::optional<Explanation> explain_weights(const Suspect& suspect) {
  const Node* source = suspect.source_node({"Conv", "ConvTranspose", "Gemm", "MatMul"});
  const Node* converted = suspect.converted_node({"Conv", "ConvTranspose", "Gemm", "MatMul"});
  if (!source || !converted) return std::nullopt;
  const Graph& graph = *suspect.study.converted;
  const std::optional<Tensor> wanted = constant_value(suspect.study.source, source->inputs[1]);
  const std::optional<Tensor> got = constant_value(graph, converted->inputs[1]);
  if (!wanted || !got) return std::nullopt;
  const Node* producer = suspect.study.converted_links->producer(converted->inputs[1]);
  const bool is_quantized = producer && producer->is("DequantizeLinear");
  const std::optional<std::size_t> levels = count_levels(got->floats());
  const double error = relative_error(got->floats(), wanted->floats());
  // Quantization leaves few distinct values, which other changes do not.
  const bool is_coarser = levels && levels != count_levels(wanted->floats());
  if (!is_quantized && !is_coarser) {
    if (got->shape() != wanted->shape() || error < 0.01) return std::nullopt;
    return Explanation{
        "unknown",
        fmt::format("its weights differ from the source's by {:.0f}%, and no cause that we know fits", 100 * error),
        "Check that both files come from the same checkpoint, and convert again"};
  }
  std::string message = levels ? fmt::format("its weights take only {} values, on one scale for all filters", *levels)
                               : "its weights are rounded too coarsely";
  const bool is_plain = suspect.study.counterparts.at(suspect.deviation.converted).mapping.channels.empty();
  if (is_plain && error < 1) message += fmt::format(", which leaves them {:.0f}% off", 100 * error);
  return Explanation{"coarse_weights", message,
                     "Quantize its weights to 8 bits with a scale for each filter, or leave it in float", true};
}

}  // namespace detquant
