#include "quantize/quantizer.hpp"

#include "quantize/fit.hpp"
#include "quantize/round_the_rest.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

constexpr std::size_t stash_bytes = std::size_t{800} << 20U;
constexpr std::size_t layers_named = 5;

void check_rounding_is_gone(const Graph& graph) {
  const Links links(graph);
  for (const Node& node : graph.nodes) {
    if (multiplies_integers(node) || (node.is("QuantizeLinear") && !links.is_output(node.output()))) {
      fail("{}: it is already quantized, in a form that we cannot rearrange (node '{}' is a {}). Pass the float model",
           graph.label, node.name, node.op);
    }
  }
}

void check_weights(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (std::size_t input = 1;
         node.is_any({"Conv", "ConvTranspose", "Gemm", "MatMul", "BatchNormalization"}) && input < node.inputs.size();
         ++input) {
      const Tensor* weights = graph.constant_input(node, input);
      if (weights && !std::ranges::all_of(weights->floats(), [](float value) { return std::isfinite(value); })) {
        fail("{}: the weight tensor '{}' holds NaN or infinity", graph.label, node.inputs[input]);
      }
    }
  }
}

Graph prepared(const Detector& detector, const TargetRules& target) {
  check_rounding_is_gone(detector.graph);
  check_weights(detector.source);
  Graph graph = detector.graph;
  apply_rewrites(graph, target.float_rewrites, detector.input.blank());
  return graph;
}

Body body_of(const Graph& graph, const Tensors& sample) {
  Body body = find_body(graph, trace_shapes(graph, sample));
  if (body.convolutions().empty()) fail("{}: it has no two-dimensional convolution to quantize", graph.label);
  return body;
}

}  // namespace

Quantizer::Quantizer(const Detector& detector, Samples samples, TargetRules target, const QuantizeOptions& options,
                     const Workers& workers)
    : detector_(detector),
      samples_(std::move(samples)),
      target_(std::move(target)),
      methods_(methods_for(options.effort, options.without)),
      stash_(stash_bytes),
      graph_(prepared(detector, target_)),
      body_(body_of(graph_, detector.input.blank())),
      constraints_(gather_constraints(body_, detector.graph, target_, options.plan, options.keep_float)),
      observation_(observe(body_, detector.head, samples_, methods_, stash_, workers)),
      model_(build_error_model(body_, observation_, methods_, workers)),
      problem_{body_, model_, constraints_, target_, methods_, workers},
      search_(problem_) {}

std::optional<Candidate> Quantizer::make(Allowance allowance) {
  const Design design = search_.best(allowance);
  if (design.precisions == last_precisions_) return std::nullopt;
  last_precisions_ = design.precisions;
  QuantizedGraph quantized = target_.style == Style::raw_codes
                                 ? emit_raw_codes(body_, design.wiring, design.encodings, design.limits)
                                 : emit_plain(body_, design.wiring, design.encodings, design.limits, target_);
  if (target_.full_integer) round_the_rest(quantized.graph, body_, samples_, target_, problem_.workers);
  if (methods_.fits()) fit(quantized, problem_, design, observation_, samples_, stash_);
  apply_rewrites(quantized.graph, target_.final_rewrites, detector_.input.blank());

  Candidate candidate{std::move(quantized.graph), plan_of(problem_, design, search_.plain()),
                      rank_layers(body_, design), design.damage.total(design.wiring)};
  candidate.worst_layers.resize(std::min(layers_named, candidate.worst_layers.size()));
  describe_candidate(body_, model_, target_, quantized.convolutions, detector_.input.blank(), candidate);
  return candidate;
}

}  // namespace detquant
