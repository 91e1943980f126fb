#include "diagnose/inspect/saturation.hpp"

#include "graph/edit.hpp"
#include "graph/links.hpp"
#include "graph/operators.hpp"
#include "metrics/distance.hpp"
#include "runtime/session.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Kernels that round in another order differ by less.
constexpr double least_saturation = 0.01;

/// For each convolution that can saturate: its quantized input, and its dequantized output.
std::vector<std::pair<std::string, std::string>> saturable(const Graph& graph) {
  const Links links(graph);
  std::vector<std::pair<std::string, std::string>> layers;
  for (const Node& node : graph.nodes) {
    if (!node.is("Conv")) continue;
    const Node* input = links.producer(node.inputs[0]);
    const Node* filters = links.producer(node.inputs[1]);
    const Node* rounding = links.sole_reader(node.output());
    if (!input || !input->is("DequantizeLinear") || !filters || !filters->is("DequantizeLinear") || !rounding ||
        !rounding->is("QuantizeLinear"))
      continue;
    const Tensor* weights = graph.constant_input(*filters, 0);
    const std::vector<const Node*>& readers = links.readers(rounding->output());
    if (!weights || weights->dtype() != DType::int8 || readers.empty() || !readers.front()->is("DequantizeLinear"))
      continue;
    // With several filters for each channel, the runtime uses its general kernel.
    const bool depthwise = weights->shape()[1] == 1 && weights->shape()[0] == node.integer("group", 1);
    if (!depthwise && largest_pair_sum(weights->integers(), weights->shape()[0], weights->shape()[1]) > safe_pair_sum)
      layers.emplace_back(input->inputs[0], readers.front()->output());
  }
  return layers;
}

}  // namespace

std::size_t count_saturable(const Graph& graph) { return saturable(graph).size(); }

std::vector<KernelResult> find_saturation(const Graph& graph, const Tensors& values) {
  std::vector<KernelResult> layers;
  for (const auto& [quantized, result] : saturable(graph)) {
    const Tensor& input = values.at(quantized);
    const Graph layer = slice(graph, {declare(quantized, input.dtype(), input.shape())}, {result});
    const Tensor fused = Session(layer, {.pool_memory = false}).run(values).at(result);
    if (relative_error(fused.floats(), run_once(layer, values).at(result).floats()) > least_saturation)
      layers.push_back({result, fused});
  }
  return layers;
}

}  // namespace detquant
