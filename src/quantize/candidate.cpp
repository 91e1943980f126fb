#include "quantize/candidate.hpp"

namespace detquant {
namespace {

std::map<std::string, float> clipping_of(const Body& body, const ErrorModel& model) {
  std::map<std::string, float> clipping;
  for (WireId wire = 0; wire < body.wires.size(); ++wire)
    clipping[body.wires[wire].name] = static_cast<float>(range_of(best_coding(model[wire], true)).high);
  for (const Step& step : body.steps) {
    if (step.gate) clipping[step.gate->output()] = 1;
    if (step.clip) clipping[step.node->output()] = clipping.at(step.clip->output());
  }
  return clipping;
}

}  // namespace

void describe_candidate(const Body& body, const ErrorModel& model, const TargetRules& target,
                        const std::vector<ConvTensors>& convolutions, const Tensors& sample, Candidate& candidate) {
  double all_work = 0;
  for (const Node& node : body.graph.nodes) all_work += multiply_adds(node, body.shapes);
  const NameSet fused = target.integer_layers ? target.integer_layers(candidate.graph, sample) : NameSet{};
  candidate.convolutions = body.convolutions().size();
  for (const ConvTensors& conv : convolutions) {
    const Node& node = *body.steps[conv.step].node;
    if (target.integer_layers && !fused.contains(conv.weights) && !fused.contains(node.name)) continue;
    candidate.integer_convolutions += 1;
    candidate.integer_share += multiply_adds(node, body.shapes);
  }
  candidate.integer_share /= std::max(all_work, 1.0);
  if (const std::size_t missed = convolutions.size() - candidate.integer_convolutions; missed > 0) {
    candidate.warnings.push_back(
        fmt::format("this version of the runtime runs {} of the quantized convolutions in float", missed));
  }
  if (target.symmetric) candidate.clipping = clipping_of(body, model);
}

}  // namespace detquant
