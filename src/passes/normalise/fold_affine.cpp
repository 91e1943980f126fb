// Conv(x, W, b) * g + s   becomes   Conv(x, W * g, b * g + s)
// for a batch normalisation, or an Add, Sub, Mul or Div by one number a channel.
#include <cmath>

#include "graph/edit.hpp"
#include "graph/operators.hpp"
#include "passes/normalise/normalise.hpp"

namespace detquant {
namespace {

struct Affine {
  std::vector<float> gain;
  std::vector<float> shift;
};

std::optional<Affine> of_batch_norm(const Graph& graph, const Node& node, std::size_t channels) {
  std::vector<std::vector<float>> statistics;  // Gain, shift, mean, variance.
  for (std::size_t index = 1; index <= 4; ++index) {
    const Tensor* tensor = graph.constant_input(node, index);
    if (!tensor || static_cast<std::size_t>(tensor->size()) != channels) return std::nullopt;
    statistics.push_back(tensor->floats());
  }
  Affine affine{statistics[0], statistics[1]};
  for (std::size_t channel = 0; channel < channels; ++channel) {
    affine.gain[channel] /= std::sqrt(statistics[3][channel] + node.attribute("epsilon", 1e-5F));
    affine.shift[channel] -= statistics[2][channel] * affine.gain[channel];
  }
  return affine;
}

std::optional<Affine> of_arithmetic(const Graph& graph, const Node& node, std::size_t channels) {
  const Tensor* operand = graph.constant_input(node, 1);
  if (!operand && node.is_any({"Add", "Mul"})) operand = graph.constant_input(node, 0);
  if (!operand || operand->shape().size() > 4) return std::nullopt;
  const Shape& shape = operand->shape();
  std::vector<float> numbers = operand->floats();
  if (numbers.size() == 1) {
    numbers.resize(channels, numbers.front());
  } else if (numbers.size() != channels || shape.size() < 3 || shape[shape.size() - 3] != operand->size()) {
    return std::nullopt;
  }
  if (node.is("Sub")) std::ranges::transform(numbers, numbers.begin(), std::negate<>());
  if (node.is("Div")) std::ranges::transform(numbers, numbers.begin(), [](float number) { return 1 / number; });
  if (node.is_any({"Add", "Sub"})) return Affine{std::vector<float>(channels, 1), numbers};
  return Affine{numbers, std::vector<float>(channels, 0)};
}

std::optional<Affine> affine_of(const Graph& graph, const Node* node, std::size_t channels) {
  if (node && node->is("BatchNormalization")) return of_batch_norm(graph, *node, channels);
  if (node && node->is_any({"Add", "Sub", "Mul", "Div"})) return of_arithmetic(graph, *node, channels);
  return std::nullopt;
}

}  // namespace

void fold_affine(Graph& graph) {
  const Links links(graph);
  Builder builder(graph);
  for (const Node& original : graph.nodes) {
    if (!is_plain_conv(graph, original)) continue;
    const Tensor& source = graph.constants.at(original.inputs[1]);
    std::vector<float> weights = source.floats();
    std::vector<float> bias = conv_bias(graph, original);
    Node conv = original;
    while (const auto affine = affine_of(graph, links.sole_reader(conv.output()), bias.size())) {
      const std::size_t filter_size = weights.size() / bias.size();
      for (std::size_t index = 0; index < weights.size(); ++index) weights[index] *= affine->gain[index / filter_size];
      for (std::size_t index = 0; index < bias.size(); ++index)
        bias[index] = bias[index] * affine->gain[index] + affine->shift[index];
      conv.outputs = {links.sole_reader(conv.output())->output()};
    }
    if (conv.outputs == original.outputs) continue;
    conv.inputs = {conv.inputs[0], builder.constant(Tensor(source.shape(), weights), conv.inputs[1]),
                   builder.constant(Tensor::list(bias), conv.name + "_bias")};
    builder.add(std::move(conv));
  }
  builder.finish();
}

}  // namespace detquant
