#include <fmt/format.h>
#include <algorithm>

#include "diagnose/layers/suspect.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

/// The activation that a run of nodes ends in.
struct Nonlinearity {
  std::string name;
  std::string input;
  float alpha = 0;

  bool is_leaky() const { return name == "Relu" || name == "LeakyRelu"; }
};

std::optional<Nonlinearity> last_activation(const Links& links, const std::vector<const Node*>& nodes) {
  // A Clip of quantized values narrows their range, which may stand in for any Relu or Clip.
  const auto computes = [&](const Node* node) {
    const Node* before = node->is("Clip") ? links.producer(node->inputs[0]) : nullptr;
    return !restates(*node) && !(before && before->is("QuantizeLinear"));
  };
  const auto last = std::find_if(nodes.rbegin(), nodes.rend(), computes);
  if (last == nodes.rend()) return std::nullopt;
  const Node& node = **last;

  if (const Node* gate = swish_gate(links, node))
    return Nonlinearity{gate->is("Sigmoid") ? "SiLU" : "hard-swish", gate->inputs[0]};
  for (std::size_t side = 0; node.is("Mul") && side < 2; ++side) {
    const Node* gate = links.producer(node.inputs[side]);
    if (gate && gate->is("Tanh")) return Nonlinearity{"Mish", node.inputs[1 - side]};
  }
  if (!node.is_any({"Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh",
                    "Mish", "Gelu", "Softmax"}))
    return std::nullopt;
  const float usual = node.is("LeakyRelu") ? 0.01F : node.is("HardSigmoid") ? 0.2F : node.is("Elu") ? 1 : 0;
  return Nonlinearity{node.is("HardSwish") ? "hard-swish" : node.op, node.inputs[0], node.attribute("alpha", usual)};
}

/// Whether the converted values go further outside the source's range than rounding would take them.
bool leaves_range(const Suspect& suspect) {
  const auto [low, high] = std::ranges::minmax(suspect.wanted.values<float>());
  const auto [least, most] = std::ranges::minmax(suspect.got.values<float>());
  return std::max(low - least, most - high) > 0.02F * (high - low);
}

}  // namespace

std::optional<Explanation> explain_activation(const Suspect& suspect) {
  const auto is_fitted = [](const Node* node) { return node->output().starts_with(fitted_gate_mark); };
  if (std::ranges::any_of(suspect.converted_nodes, is_fitted)) return std::nullopt;
  const Study& study = suspect.study;
  const auto source = last_activation(study.source_links, suspect.source_nodes);
  const auto converted =
      study.converted ? last_activation(*study.converted_links, suspect.converted_nodes) : std::nullopt;
  if (source && converted && (source->name == converted->name || (source->is_leaky() && converted->is_leaky()))) {
    if (source->alpha == converted->alpha) return std::nullopt;
    return Explanation{
        "wrong_alpha",
        fmt::format("the {} has a slope of {:g} where the source has {:g}", converted->name, converted->alpha,
                    source->alpha),
        fmt::format("Set its alpha to {:g}. Darknet's leaky is 0.1, and ONNX's default 0.01", source->alpha)};
  }
  if (source && converted) {
    return Explanation{"wrong_activation",
                       fmt::format("it has a {} where the source has a {}", converted->name, source->name),
                       fmt::format("Use a {} here", source->name)};
  }
  // A quantization range may stand in for a Relu or a Clip, so only the values can tell.
  if (source && leaves_range(suspect) &&
      suspect.unexplained_by(suspect.source_value(source->input, study.preprocess).floats()) < explained_share) {
    return Explanation{"missing_activation",
                       fmt::format("the source's {} is missing: the layer's result goes on as it is", source->name),
                       fmt::format("Add the {} after this layer", source->name)};
  }
  if (converted && converted->name != "Clip" && suspect.source_nodes.empty()) {
    return Explanation{"wrong_activation", fmt::format("it has a {} where the source has none", converted->name),
                       fmt::format("Remove the {}", converted->name)};
  }
  return std::nullopt;
}

}  // namespace detquant
