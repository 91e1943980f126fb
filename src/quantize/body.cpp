#include "quantize/body.hpp"

#include "detector/anatomy.hpp"
#include "graph/operators.hpp"
#include "transform/qdq_forms.hpp"

namespace detquant {
namespace {

using Kind = Step::Kind;

class BodyFinder {
 public:
  explicit BodyFinder(Body& body)
      : body_(body), graph_(body.graph), links_(body.graph), anatomy_(find_anatomy(body.graph)) {}

  void find() {
    for (const Node& node : graph_.nodes) {
      if (anatomy_.in_body[links_.index(node)] && !covered_.contains(&node)) add_step(node);
    }
    for (const Node& node : graph_.nodes) {
      if (anatomy_.in_body[links_.index(node)] && !covered_.contains(&node)) body_.others.push_back(&node);
    }
    for (Wire& wire : body_.wires) {
      const auto is_foreign = [&](const Node* reader) { return !covered_.contains(reader) && !reader->is("Shape"); };
      wire.read_elsewhere = links_.is_output(wire.name) || std::ranges::any_of(links_.readers(wire.name), is_foreign);
      wire.transposed = follows_transpose(wire.name);
      wire.origin = origin_of(wire.name);
      wire.input = input_shown(wire.name);
      wire.ends_body = std::ranges::find(anatomy_.head_inputs, wire.name) != anatomy_.head_inputs.end();
    }
  }

 private:
  bool is_map(const std::string& tensor) const {
    return !graph_.constant(tensor) && body_.shapes.at(tensor).is_feature_map();
  }
  const Shape& shape(const std::string& tensor) const { return body_.shapes.at(tensor).shape; }

  bool follows_transpose(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    while (node && !node->is_any({"Transpose", "Conv", "Reshape"}) && node->has_input(0))
      node = links_.producer(node->inputs[0]);
    return node && node->is("Transpose");
  }

  std::optional<WireId> origin_of(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    if (!node || covered_.contains(node) || !keeps_scale(*node)) return std::nullopt;
    return ids_.contains(node->inputs[0]) ? ids_.at(node->inputs[0]) : origin_of(node->inputs[0]);
  }

  std::string input_shown(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    if (!node) return graph_.constant(tensor) ? "" : tensor;
    return rearranges(*node) || restates(*node) ? input_shown(node->inputs[0]) : "";
  }

  /// The kind of step that a node is, and its inputs that carry data.
  std::optional<std::pair<Kind, Names>> classify(const Node& node) const {
    if (node.inputs.empty() ||
        !std::ranges::all_of(node.outputs, [&](const std::string& name) { return !name.empty() && is_map(name); }))
      return std::nullopt;
    const Names first{node.inputs[0]};
    if (is_plain_conv(graph_, node)) return {{Kind::conv, first}};
    if (const Node* gate = swish_gate(links_, node)) return {{Kind::swish, gate->inputs}};
    if (node.is_any({"Relu", "LeakyRelu"})) return {{Kind::leaky, first}};
    if (node.is("GlobalAveragePool")) return {{Kind::average, first}};
    if (node.is("Concat") && node.axis(0, 4) == 1) return {{Kind::channels, node.inputs}};
    if (picked_channels(graph_, body_.shapes, node, node.output())) return {{Kind::channels, first}};
    const auto as_output = [&](const std::string& input) { return shape(input) == shape(node.output()); };
    if (node.is("Add") && std::ranges::all_of(node.inputs, as_output)) return {{Kind::add, node.inputs}};
    if (node.is("Mul")) {
      const Node* maker = links_.producer(node.inputs[0]);
      const bool gate_first = !as_output(node.inputs[0]) || (maker && maker->is_any({"Sigmoid", "HardSigmoid"}));
      const Names inputs = gate_first ? Names{node.inputs[1], node.inputs[0]} : node.inputs;
      if (as_output(inputs[0])) return {{Kind::scale, inputs}};
    }
    const bool nearest = node.is("Resize") && node.text("mode", "nearest") == "nearest" &&
                         node.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
    if ((nearest || node.is("MaxPool") || is_joint(node)) && shape(first[0])[1] == shape(node.output())[1])
      return {{Kind::pixels, first}};
    return std::nullopt;
  }

  const Node* clip_after(const Node& node) const {
    const Node* reader = links_.sole_reader(node.output());
    if (!reader || !anatomy_.in_body[links_.index(*reader)]) return nullptr;
    const bool relu_n =
        reader->is("Clip") && graph_.scalar_input(*reader, 1) == 0.F && graph_.scalar_input(*reader, 2) > 0.F;
    return relu_n || reader->is("Relu") ? reader : nullptr;
  }

  WireId wire(const std::string& name) {
    const auto [entry, is_new] = ids_.emplace(name, body_.wires.size());
    if (is_new) body_.wires.push_back({name, shape(name)});
    return entry->second;
  }

  std::vector<ChannelOf> sources_of(const Step& step, const std::string& output) const {
    std::vector<ChannelOf> sources;
    if (const auto picked = picked_channels(graph_, body_.shapes, *step.node, output)) {
      for (const std::int64_t channel : *picked) sources.push_back({step.inputs[0], static_cast<std::size_t>(channel)});
      return sources;
    }
    for (const WireId input : step.inputs) {
      for (std::size_t channel = 0; channel < body_.wires[input].channels(); ++channel)
        sources.push_back({input, channel});
    }
    return sources;
  }

  void add_step(const Node& node) {
    const auto found = classify(node);
    if (!found || !std::ranges::all_of(found->second, [&](const std::string& name) { return is_map(name); })) return;
    Step step{.kind = found->first, .node = &node, .gate = swish_gate(links_, node)};
    if (step.kind == Kind::conv || step.kind == Kind::add) step.clip = clip_after(node);
    covered_.insert({step.node, step.gate, step.clip});
    for (const std::string& input : found->second) {
      step.inputs.push_back(wire(input));
      body_.wires[step.inputs.back()].readers.push_back(body_.steps.size());
    }
    for (const std::string& output : step.clip ? step.clip->outputs : node.outputs) {
      step.outputs.push_back(wire(output));
      body_.wires[step.outputs.back()].producer = body_.steps.size();
      if (step.moves_codes()) step.sources.push_back(sources_of(step, output));
    }
    body_.steps.push_back(std::move(step));
  }

  Body& body_;
  const Graph& graph_;
  Links links_;
  Anatomy anatomy_;
  std::set<const Node*> covered_;
  std::map<std::string, WireId> ids_;
};

}  // namespace

std::vector<StepId> Body::convolutions() const {
  std::vector<StepId> ids;
  for (StepId id = 0; id < steps.size(); ++id) {
    if (steps[id].kind == Kind::conv) ids.push_back(id);
  }
  return ids;
}

const Step* Body::activation_after(WireId wire) const {
  const Wire& entry = wires[wire];
  const bool alone = entry.readers.size() == 1 && !entry.read_elsewhere;
  return alone && steps[entry.readers.front()].is_activation() ? &steps[entry.readers.front()] : nullptr;
}

bool keeps_scale(const Node& node) {
  return (picks_values(node) && !node.is("Concat")) ||
         node.is_any({"Identity", "AveragePool", "Resize", "Pad", "ReduceMax"});
}

Body find_body(const Graph& graph, Shapes shapes) {
  Body body{graph, std::move(shapes)};
  BodyFinder(body).find();
  return body;
}

}  // namespace detquant
