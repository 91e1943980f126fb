#include "quantize/round_the_rest.hpp"

#include "core/fail.hpp"
#include "detector/anatomy.hpp"
#include "quantize/qdq_writer.hpp"
#include "runtime/session.hpp"
#include "transform/qdq_forms.hpp"

namespace detquant {
namespace {

constexpr std::size_t range_samples = 12;
/// Other images reach a little further than those seen.
constexpr double range_margin = 1.1;

using TensorRanges = std::map<std::string, Range>;

Range range_around(std::span<const float> values) {
  const auto [low, high] = span_to_cover(values);
  return {low, std::max<double>(high, 1e-12)};
}

std::vector<const Node*> nodes_to_round(const Body& body, const TargetRules& target) {
  std::vector<const Node*> nodes = body.others;
  const Anatomy anatomy = find_anatomy(body.graph);
  for (std::size_t index = 0; target.rounds_tail && index < body.graph.nodes.size(); ++index) {
    if (!anatomy.in_body[index]) nodes.push_back(&body.graph.nodes[index]);
  }
  return nodes;
}

TensorRanges measure_ranges(const Body& body, const TargetRules& target, const Samples& samples,
                            const Workers& workers) {
  NameSet wanted;
  for (const Node* node : nodes_to_round(body, target)) {
    if (!picks_values(*node) || node->is("Concat")) wanted.insert(node->output());
    if (node->is("Conv")) wanted.insert(node->inputs[1]);
  }
  for (const Value& input : body.graph.inputs) {
    if (!target.inputs.contains(input.name)) wanted.insert(input.name);
  }
  Names tensors(wanted.begin(), wanted.end());
  std::erase_if(tensors, [&](const std::string& name) { return body.shapes.at(name).dtype != DType::float32; });
  if (tensors.empty()) return {};
  const Session session(slice(body.graph, body.graph.inputs, tensors));
  std::vector<TensorRanges> each(std::min(range_samples, samples.count));
  workers.for_each(each.size(), [&](std::size_t sample) {
    for (const auto& [name, tensor] : session.run(samples.load(sample)))
      each[sample][name] = range_around(tensor.values<float>());
  });
  TensorRanges ranges;
  for (const TensorRanges& sample : each) {
    for (const auto& [name, range] : sample)
      ranges[name] = {std::min(ranges[name].low, range_margin * range.low),
                      std::max(ranges[name].high, range_margin * range.high)};
  }
  return ranges;
}

bool has_integer_kernel(const Node& node) {
  return keeps_scale(node) || node.is_any({"Add", "Sub", "Mul", "MatMul", "Gemm", "Conv", "ConvTranspose", "Concat",
                                           "Sigmoid", "Softmax", "Tanh", "Exp", "Relu", "LeakyRelu", "PRelu", "Clip",
                                           "ReduceMean", "ReduceSum", "GlobalAveragePool"});
}

class RestRounder {
 public:
  RestRounder(Graph& graph, const Body& body, TensorRanges ranges, const TargetRules& target)
      : graph_(graph), body_(body), ranges_(std::move(ranges)), target_(target), links_(body.graph), writer_(graph) {
    for (const Node& node : graph.nodes) {
      const std::optional<Coding> coding = coding_of(graph, node);
      if (coding && node.is("DequantizeLinear")) rounded_[node.output()] = {node.output(), *coding};
      if (coding && node.is("QuantizeLinear")) wanted_[node.inputs[0]] = &node;
    }
  }

  void round_all() {
    NameSet bytes;
    for (const Value& input : graph_.inputs) {
      if (input.dtype == DType::uint8) bytes.insert(input.name);
      if (input.dtype != DType::float32) continue;
      const Coding coding =
          target_.inputs.contains(input.name) ? target_.inputs.at(input.name) : coding_for(input.name);
      rounded_[input.name] = {give(input.name, input.name, coding), coding};
    }
    for (const Node* node : nodes_to_round(body_, target_)) {
      if (node->is("Cast") && bytes.contains(node->inputs[0])) {
        rounded_[node->output()] = {writer_.dequantize(node->inputs[0], {}, node->output()), {}};
      } else if (!node->is("Shape") &&
                 std::ranges::any_of(node->inputs, [&](const std::string& name) { return rounded_.contains(name); })) {
        spell_and_round(*node);
      }
    }
    writer_.finish();
  }

 private:
  struct Rounded {
    std::string view;
    Coding coding;
  };

  /// Rounds the exact values of a tensor. If a step wants those very codes, its own Q gives them.
  std::string give(const std::string& tensor, const std::string& exact, Coding coding) {
    const Node* wanted = wanted_.contains(tensor) ? wanted_.at(tensor) : nullptr;
    const std::string name = tensor == exact ? "" : tensor;
    if (!wanted || coding_of(graph_, *wanted) != coding) return writer_.round(exact, coding, name);
    writer_.quantize(exact, coding, wanted->output());
    const std::string view = std::ranges::find(graph_.nodes, wanted->output(), [](const Node& node) {
                               return node.inputs.empty() ? std::string() : node.inputs[0];
                             })->output();
    if (!name.empty()) writer_.add("Identity", {view}, {}, name);
    return view;
  }

  void spell_and_round(Node node) {
    if (const Tensor* divisor = node.is("Div") ? body_.graph.constant_input(node, 1) : nullptr) {
      std::vector<float> inverses = divisor->floats();
      for (float& value : inverses) value = 1 / value;
      node = {
          "Mul", {node.inputs[0], writer_.constant(Tensor(divisor->shape(), inverses))}, node.outputs, {}, node.name};
    }
    if (node.is("HardSigmoid")) {
      // A line, which the codes' own saturation clips to 0..1.
      const float slope = node.attribute("alpha", 0.2F);
      const float offset = node.attribute("beta", 0.5F);
      const std::string sloped = writer_.fresh(node.name + "_sloped");
      round_node({"Mul", {node.inputs[0], writer_.scalar(slope)}, {sloped}},
                 covering({std::min(0.F, -offset), std::max(1e-6F, 1 - offset)}, false));
      return round_node({"Add", {sloped, writer_.scalar(offset)}, node.outputs, {}, node.name}, gate_coding);
    }
    if (!has_integer_kernel(node)) {
      fail("{}: --full-integer cannot be met: node '{}' is a {}, which has no integer form", body_.graph.label,
           node.name, node.op);
    }
    round_node(node, output_coding(node));
  }

  Coding output_coding(const Node& node) const {
    if (keeps_scale(node)) return rounded_.at(node.inputs[0]).coding;
    if (node.is_any({"Sigmoid", "Softmax"})) return probability_coding;
    if (node.is("Tanh")) return {1.F / middle_code, middle_code};
    return coding_for(node.output());
  }

  /// The one that a step wants of it, if only nodes that keep a scale lie between.
  Coding coding_for(const std::string& tensor) const {
    std::string last = tensor;
    for (const Node* next = links_.sole_reader(last); next && keeps_scale(*next); next = links_.sole_reader(last))
      last = next->output();
    const auto wanted = wanted_.find(last);
    return wanted != wanted_.end() ? coding_of(graph_, *wanted->second).value_or(Coding{})
                                   : covering(ranges_.at(tensor), false);
  }

  /// A convolution's kernel takes no zero point for its filters.
  Rounded as_filters(const std::string& tensor) {
    const Range range = ranges_.at(tensor);
    const Coding coding = covering({0, std::max(range.high, -range.low)}, true);
    return {writer_.round(rounded_.at(tensor).view, coding), coding};
  }

  void round_node(Node node, Coding coding) {
    const bool is_layer = node.is_any({"MatMul", "Gemm", "Conv", "ConvTranspose"});
    const std::size_t operands = keeps_scale(node) || node.is("Clip") ? 1 : node.inputs.size();
    double product = 1;  // Of the operands' scales so far, which is the scale of a bias.
    for (std::size_t index = 0; index < operands; ++index) {
      std::string& input = node.inputs[index];
      const Tensor* constant = graph_.constant(input);
      if (constant && constant->dtype() != DType::float32) continue;
      if (!constant && !rounded_.contains(input)) continue;
      Rounded operand = !constant                ? rounded_.at(input)
                        : is_layer && index == 2 ? coded_bias(*constant, product)
                                                 : coded_constant(*constant, is_layer);
      if (node.is("Conv") && index == 1 && !constant) operand = as_filters(input);
      if (node.is("Concat") && operand.coding != coding) operand.view = writer_.round(operand.view, coding);
      product *= operand.coding.scale;
      input = operand.view;
    }
    for (std::string& output : node.outputs) {
      const std::string tensor = std::exchange(output, writer_.fresh(output + "_exact"));
      rounded_[tensor] = {give(tensor, output, coding), coding};
    }
    writer_.add(std::move(node));
  }

  Rounded coded_constant(const Tensor& values, bool symmetric) {
    Range range = range_around(values.values<float>());
    if (symmetric) range.high = std::max(range.high, -range.low);
    const Coding coding = covering(range, symmetric);
    std::vector<std::uint8_t> codes;
    for (const float value : values.values<float>())
      codes.push_back(static_cast<std::uint8_t>(
          std::lround(std::clamp<float>(value / coding.scale, -coding.zero, top_code - coding.zero)) + coding.zero));
    return {writer_.dequantize(writer_.constant(Tensor(values.shape(), codes)), coding), coding};
  }

  Rounded coded_bias(const Tensor& values, double scale) {
    std::vector<std::int32_t> codes;
    for (const float value : values.values<float>())
      codes.push_back(static_cast<std::int32_t>(std::lround(std::clamp(value / scale, -0x1p30, 0x1p30))));
    return {writer_.add("DequantizeLinear",
                        {writer_.constant(Tensor(values.shape(), codes)), writer_.scalar(static_cast<float>(scale))})};
  }

  Graph& graph_;
  const Body& body_;
  TensorRanges ranges_;
  const TargetRules& target_;
  Links links_;  ///< Of the float graph.
  QdqWriter writer_;
  std::map<std::string, Rounded> rounded_;
  std::map<std::string, const Node*> wanted_;  ///< The Q by which a tensor enters the steps.
};

}  // namespace

void round_the_rest(Graph& graph, const Body& body, const Samples& samples, const TargetRules& target,
                    const Workers& workers) {
  RestRounder(graph, body, measure_ranges(body, target, samples, workers), target).round_all();
}

}  // namespace detquant
