#include "quantize/round_the_rest.hpp"

#include "core/fail.hpp"
#include "quantize/qdq_writer.hpp"
#include "runtime/session.hpp"
#include "transform/qdq_forms.hpp"

namespace detquant {
namespace {

constexpr std::size_t range_samples = 12;
/// Other images reach a little further than those seen.
constexpr double range_margin = 1.1;

using TensorRanges = std::map<std::string, Range>;

Range range_around(std::span<const float> values, Range range = {0, 1e-12}) {
  for (const double value : values) range = {std::min(range.low, value), std::max(range.high, value)};
  return range;
}

TensorRanges measure_ranges(const Body& body, const Samples& samples, const Workers& workers) {
  Names tensors;
  for (const Node* node : body.others) {
    if (!picks_values(*node) || node->is("Concat")) tensors.push_back(node->output());
  }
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
  return keeps_scale(node) ||
         node.is_any({"Add", "Sub", "Mul", "MatMul", "Gemm", "ConvTranspose", "Concat", "Sigmoid", "Softmax", "Tanh",
                      "Relu", "LeakyRelu", "PRelu", "Clip", "ReduceMean", "ReduceSum", "GlobalAveragePool"});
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
    const Value& image = graph_.inputs.front();
    const Coding pixels = target_.image.value_or(Coding{});
    if (image.dtype == DType::float32) rounded_[image.name] = {give(image.name, image.name, pixels), pixels};
    for (const Node* node : body_.others) {
      if (node->is("Cast") && node->inputs[0] == image.name && image.dtype == DType::uint8) {
        rounded_[node->output()] = {writer_.dequantize(image.name, {}, node->output()), {}};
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
    const Node* last = &node;
    for (const Node* next = links_.sole_reader(node.output()); next && keeps_scale(*next);
         next = links_.sole_reader(next->output()))
      last = next;
    const auto wanted = wanted_.find(last->output());
    return wanted != wanted_.end() ? coding_of(graph_, *wanted->second).value_or(Coding{})
                                   : covering(ranges_.at(node.output()), false);
  }

  void round_node(Node node, Coding coding) {
    const bool is_layer = node.is_any({"MatMul", "Gemm", "ConvTranspose"});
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
      codes.push_back(
          static_cast<std::uint8_t>(std::clamp<long>(std::lround(value / coding.scale) + coding.zero, 0, top_code)));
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
  RestRounder(graph, body, measure_ranges(body, samples, workers), target).round_all();
}

}  // namespace detquant
