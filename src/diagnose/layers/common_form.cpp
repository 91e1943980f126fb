#include "diagnose/layers/common_form.hpp"

#include <algorithm>
#include <cmath>

#include "detector/queries.hpp"
#include "diagnose/layers/suspect.hpp"
#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"
#include "passes/speed/speed.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

/// Masks are made of -1e4 or less. Real logits reach some hundreds.
constexpr float masked_logit = -5000;

bool is_stored(const Graph& graph, const Links& links, const std::string& tensor) {
  const Node* maker = links.producer(tensor);
  return maker ? restates(*maker) && is_stored(graph, links, maker->inputs[0]) : graph.constant(tensor) != nullptr;
}

/// The node that makes a tensor, before any rounding or Relu.
const Node* layer_behind(const Links& links, const std::string& tensor) {
  const Node* maker = links.producer(tensor);
  return maker && (restates(*maker) || maker->is("Relu")) ? layer_behind(links, maker->inputs[0]) : maker;
}

/// How many of its convolutions are followed by a gain and a shift in nodes of their own.
std::ptrdiff_t count_unfolded(const Graph& graph) {
  const Links links(graph);
  // What comes before the node, if it applies a constant with that operator.
  const auto before = [&](const Node* node, std::string_view op) -> const Node* {
    if (!node || !node->is(op)) return nullptr;
    const std::size_t side = is_stored(graph, links, node->inputs[1]) ? 0 : 1;
    return is_stored(graph, links, node->inputs[1 - side]) ? layer_behind(links, node->inputs[side]) : nullptr;
  };
  return std::ranges::count_if(graph.nodes, [&](const Node& node) {
    const Node* layer =
        node.is("BatchNormalization") ? before(&node, "BatchNormalization") : before(before(&node, "Add"), "Mul");
    return layer && layer->is("Conv");
  });
}

/// How often it divides by six, as a hard-swish does that is spelled out. Its Clip is no sign, since a quantizer may
/// fold that into a range and keep the other steps.
std::ptrdiff_t count_sixths(const Graph& graph) {
  constexpr float tolerance = 0.02F;  // The constant may be rounded to 8 bits.
  const Links links(graph);
  const auto is_number = [&](const std::string& tensor, float number) {
    const std::optional<Tensor> value = is_stored(graph, links, tensor) ? constant_value(graph, tensor) : std::nullopt;
    return value && value->size() == 1 && std::abs(value->floats().front() / number - 1) < tolerance;
  };
  return std::ranges::count_if(graph.nodes, [&](const Node& node) {
    if (node.is("Div")) return is_number(node.inputs[1], 6);
    return node.is("Mul") && (is_number(node.inputs[0], 1.F / 6) || is_number(node.inputs[1], 1.F / 6));
  });
}

}  // namespace

void rewrite_like(Graph& source, const Graph& converted) {
  if (2 * count_sixths(converted) < count_sixths(source)) unify_hard_swish(source);
  if (2 * count_unfolded(converted) >= count_unfolded(source)) return;
  fold_affine(source);
  Graph folded = source;
  fold_relu_affine(folded);
  if (2 * count_unfolded(converted) < count_unfolded(source)) source = std::move(folded);
}

void share_queries(Graph& source, Graph& converted, std::vector<StudiedRun>& runs) {
  const Names own = query_choices(source);
  const Names other = query_choices(converted);
  if (own.empty() || own.size() != other.size()) return;
  const auto choose = [](const Graph& graph, const Names& choices, const Tensors& inputs) {
    return run_once(slice(graph, graph.inputs, choices), inputs);
  };
  const Tensors others = choose(converted, other, runs.front().converted_inputs);
  for (StudiedRun& run : runs) {
    const Tensors chosen = choose(source, own, run.source_inputs);
    for (std::size_t index = 0; index < own.size(); ++index) {
      if (chosen.at(own[index]).shape() != others.at(other[index]).shape()) return;
    }
    for (std::size_t index = 0; index < own.size(); ++index)
      run.converted_inputs[other[index]] = run.source_inputs[own[index]] = chosen.at(own[index]);
  }
  take_queries_as_inputs(source, own, Ranking::kept);
  take_queries_as_inputs(converted, other, Ranking::kept);
}

bool is_masked(const Tensor& logits) {
  return std::ranges::any_of(logits.values<float>(), [](float value) { return value <= masked_logit; });
}

Counterparts without_masked_logits(Counterparts counterparts, const Graph& source, const Tensors& trace) {
  const Links links(source);
  NameSet masked;
  for (const Node& node : source.nodes) {
    if (!node.is("Softmax")) continue;
    for (const Node* maker = links.producer(node.inputs[0]); maker && !is_linear_layer(*maker);) {
      const auto value = trace.find(maker->output());
      if (value == trace.end() || value->second.dtype() != DType::float32 || !is_masked(value->second)) break;
      masked.insert(maker->output());
      maker = maker->has_input(0) ? links.producer(maker->inputs[0]) : nullptr;
    }
  }
  std::erase_if(counterparts, [&](const auto& entry) { return masked.contains(entry.second.source); });
  return counterparts;
}

}  // namespace detquant
