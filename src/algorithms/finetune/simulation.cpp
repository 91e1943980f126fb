#include "algorithms/finetune/simulation.hpp"

#include <algorithm>
#include <utility>

#include "autograd/fake_quantize.hpp"

namespace detquant {
namespace {

class Simulator {
 public:
  explicit Simulator(const QModel& model)
      : model_(model), source_(*model.source), result_{source_.graph}, build_(result_.graph) {}

  void add_activations() {
    for (OpId id = 0; id < source_.ops.size(); ++id) {
      if (source_.ops[id].gate && model_.placement.ops[id].is_integer) add_gate(id);
    }
    for (TensorId id = 0; id < source_.tensors.size(); ++id) {
      if (model_.placement.tensors[id].rounding_error() == 1) add_quantizer(id);
    }
  }

  /// Their ranges do not follow the learned ones, so they would hold those back.
  void add_other_nodes() {
    if (model_.rules.outer_type() != quint8) return;
    for (const auto& [node, qparams, filters] : model_.other_nodes) {
      if (!keeps_scale(*node) && !source_.find(node->output())) round_output(*node, qparams, {});
    }
  }

  void add_weights(OpId id) {
    const FusedOp& op = source_.ops[id];
    const ConvGeometry& geometry = op.linear->geometry;
    Simulation::Layer& layer = result_.layers[id];
    Node& node = copy_of(*op.node);
    node.inputs.resize(2);
    // The runtime's fast kernels for groups need constant weights, and a ConvTranspose has no gradient for its own.
    if (geometry.groups > 1 || op.linear->is_transposed) {
      node.inputs[1] = build_.constant(dequantized_weights(model_, id));
    } else {
      layer.weights = add_input(dequantized_weights(model_, id));
      layer.gains = add_input(Tensor(op.linear->filter_shape(), std::vector(geometry.filters, 1.F)));
      node.inputs[1] = build_.add("Mul", {layer.weights, layer.gains});
    }
    const Shape by_filter = op.linear->has_channels_last ? Shape{geometry.filters} : Shape{1, geometry.filters, 1, 1};
    layer.bias = add_input(Tensor(by_filter, model_.layers[id].weights->bias));
    if (op.bias) {
      copy_of(*op.bias).inputs = {node.output(), layer.bias};
      return;
    }
    const std::string sum = std::exchange(node.outputs[0], build_.fresh("product"));
    build_.add("Add", {node.output(), layer.bias}, {}, sum);
  }

  Simulation finish() && {
    build_.finish();
    return std::move(result_);
  }

 private:
  Node& copy_of(const Node& node) { return result_.graph.nodes[&node - source_.graph.nodes.data()]; }

  std::string add_input(const Tensor& value) {
    std::string name = build_.fresh("parameter");
    result_.graph.inputs.push_back(declare(name, value.dtype(), value.shape()));
    result_.parameters[name] = value;
    return name;
  }

  /// Comes between the node and all that read its output.
  void round_output(const Node& maker, const std::string& tensor, const Simulation::Quantizer& quantizer,
                    const Attributes& attributes) {
    std::string& made = *std::ranges::find(copy_of(maker).outputs, tensor);
    made = build_.fresh("unrounded");
    build_.add("FakeQuantize", {made, quantizer.scales, quantizer.zero_points}, attributes, tensor);
  }

  void round_output(const Node& maker, QParams qparams, const Attributes& attributes) {
    const auto list = [&](float value) { return build_.constant(Tensor::list<float>({value})); };
    for (const std::string& tensor : maker.outputs)
      round_output(maker, tensor, {list(qparams.scale), list(static_cast<float>(qparams.zero_point))}, attributes);
  }

  void add_gate(OpId id) {
    const FusedOp& op = source_.ops[id];
    const QuantRules& rules = model_.rules;
    const bool is_hard = model_.placement.ops[id].is_hard;
    if (is_hard) {
      copy_of(*op.gate).op = "HardSigmoid";
      copy_of(*op.gate).attributes = {{"alpha", model_.layers[id].hard_slope}};
    }
    if (rules.placement == QdqPlacement::after_activations || model_.placement.ops[id].type != quint8) return;
    const bool is_probability = op.is_swish() && rules.placement == QdqPlacement::around_all;
    round_output(*op.gate, is_probability ? rules.probability_qparams(quint8) : rules.gate_qparams(quint8),
                 never_clips);
  }

  void add_quantizer(TensorId id) {
    const Activation& tensor = source_.tensors[id];
    const ActivationParams& params = model_.activations[id];
    const Simulation::Quantizer& quantizer = result_.quantizers[id] = {
        add_input(Tensor::list(params.scales)),
        add_input(Tensor::list(std::vector<float>(params.zero_points.begin(), params.zero_points.end())))};
    const Attributes axis{{"axis", tensor.channel_axis()}};
    if (model_.placement.tensors[id].form == Placement::Form::integer) {
      const FusedOp& maker = source_.ops[tensor.producer.value()];
      return round_output(maker.last(), tensor.name, quantizer, axis);
    }
    // Float nodes read it as it is.
    const std::string rounded =
        build_.add("FakeQuantize", {tensor.name, quantizer.scales, quantizer.zero_points}, axis);
    for (const OpId reader : tensor.readers) {
      for (const Node* node : {source_.ops[reader].node, source_.ops[reader].gate}) {
        if (node && model_.placement.ops[reader].is_integer)
          std::ranges::replace(copy_of(*node).inputs, tensor.name, rounded);
      }
    }
  }

  const QModel& model_;
  const FusedGraph& source_;
  Simulation result_;
  Builder build_;
};

}  // namespace

Simulation simulate_activations(const QModel& model) {
  Simulator simulator(model);
  simulator.add_activations();
  return std::move(simulator).finish();
}

Simulation simulate_all(const QModel& model) {
  Simulator simulator(model);
  simulator.add_activations();
  simulator.add_other_nodes();
  for (const OpId layer : model.integer_layers()) simulator.add_weights(layer);
  return std::move(simulator).finish();
}

Tensor dequantized_weights(const QModel& model, OpId layer) {
  const LinearView& view = *model.source->ops[layer].linear;
  const QWeights& weights = *model.layers[layer].weights;
  const std::vector<float>& input_scales = model.input_of(layer).scales;
  Tensor floats(DType::float32, view.weights.shape());
  const std::span<float> values = floats.writable<float>();
  view.for_each_weight([&](std::int64_t filter, std::int64_t column, std::int64_t place) {
    values[place] = weights.scales[filter] * static_cast<float>(weights.values[filter][column]) /
                    input_scales[view.channel_of(filter, column)];
  });
  return floats;
}

}  // namespace detquant
