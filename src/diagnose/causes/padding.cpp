#include <fmt/format.h>

#include "diagnose/layers/suspect.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

using Padding = std::array<std::int64_t, 2>;

/// Above and to the left: the window's own, and that of a Pad before it.
Padding padding_of(const Graph& graph, const std::vector<const Node*>& nodes, const Node& window, const Shape& input,
                   const Shape& output) {
  Padding padding{};
  const std::string automatic = window.text("auto_pad", "NOTSET");
  const std::optional<Tensor> weights =
      window.is("Conv") && automatic.starts_with("SAME") ? constant_value(graph, window.inputs[1]) : std::nullopt;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    padding[axis] = window.attribute("pads", Ints(4))[axis];
    if (automatic.starts_with("SAME")) {
      const std::int64_t kernel =
          weights ? weights->shape()[2 + axis] : window.attribute("kernel_shape", Ints{1, 1})[axis];
      padding[axis] = overhang(window, axis, kernel, input, output).first;
    }
    for (const Node* node : nodes) {
      const Tensor* pads = node->is("Pad") ? graph.constant_input(*node, 1) : nullptr;
      if (pads && pads->size() == 8) padding[axis] += pads->integers()[2 + axis];
    }
  }
  return padding;
}

}  // namespace

std::optional<Explanation> explain_padding(const Suspect& suspect) {
  const Study& study = suspect.study;
  const Node* source = suspect.source_node({"Conv", "MaxPool", "AveragePool"});
  const Node* converted = suspect.converted_node({"Conv", "MaxPool", "AveragePool"});
  if (!source || !converted || source->op != converted->op || suspect.wanted.shape().size() != 4) return std::nullopt;
  if (source->attribute("strides", Ints{1, 1}) != converted->attribute("strides", Ints{1, 1})) return std::nullopt;
  const Shape input =
      converted->text("auto_pad", "").starts_with("SAME") || source->text("auto_pad", "").starts_with("SAME")
          ? suspect.source_value(source->inputs[0], study.preprocess).shape()
          : Shape{};
  const Padding wanted = padding_of(study.source, suspect.source_nodes, *source, input, suspect.wanted.shape());
  const Padding got = padding_of(*study.converted, suspect.converted_nodes, *converted, input, suspect.wanted.shape());
  if (wanted == got) return std::nullopt;
  return Explanation{
      "padding_side",
      fmt::format("the {} pads {} above and {} to the left where the source pads {} and {}, so its output is shifted",
                  converted->op, got[0], got[1], wanted[0], wanted[1]),
      "Pad as the source does. TensorFlow's SAME puts an odd row and column below and to the right, so it needs an "
      "explicit Pad"};
}

}  // namespace detquant
