#include <ranges>

#include "graph/operators.hpp"
#include "targets/tensorrt/rules.hpp"

namespace detquant {
namespace {

/// By the lists of NVIDIA's parser, for the operators that detectors use.
bool has_operator(TensorRtVersion version, const Node& node) {
  if (node.is_any({"Compress", "Unique", "MaxRoiPool", "MaxUnpool", "Multinomial"}) ||
      node.op.starts_with("Sequence") || node.is_any({"SplitToSequence", "ConcatFromSequence"}))
    return false;
  if (node.is_any({"CastLike", "Gelu", "Hardmax", "Mish"})) return version >= TensorRtVersion::v10;
  // Version 8.2 reads NonMaxSuppression, but pads its result, which the nodes after it do not expect.
  return version >= TensorRtVersion::v8_6 ||
         !node.is_any({"GridSample", "GroupNormalization", "HardSwish", "IsInf", "LayerNormalization", "Mod", "NonZero",
                       "NonMaxSuppression", "OneHot", "RoiAlign", "Trilu", "Xor"});
}

class TensorrtRules {
 public:
  TensorrtRules(const Graph& graph, TensorRtVersion version) : graph_(graph), links_(graph), version_(version) {
    for (const Value& input : graph.inputs) {
      for (const Node* reader : links_.readers(input.name))
        check(input.dtype != DType::uint8 || version >= TensorRtVersion::v8_6, *reader,
              "version 8.2 takes no uint8 input");
    }
    for (const Node& node : graph.nodes) {
      check(has_operator(version, node), node,
            fmt::format("version {} has no {}", tensorrt_version_names.at(static_cast<std::size_t>(version)), node.op));
      check(!multiplies_integers(node) && !node.op.starts_with("QLinear") && node.op != "DynamicQuantizeLinear", node,
            "it has no such integer operators, only QuantizeLinear and DequantizeLinear around float ones");
      if (node.is_any({"QuantizeLinear", "DequantizeLinear"})) check_conversion(node);
      if (node.is("Add")) check_residual(node);
    }
  }

  std::map<std::string, std::vector<const Node*>> broken;  ///< By rule.

 private:
  void check(bool holds, const Node& node, const std::string& rule) {
    if (!holds) broken[rule].push_back(&node);
  }

  const Node* made_by(const std::string& tensor, std::string_view op) const {
    const Node* node = links_.producer(tensor);
    return node && node->is(op) ? node : nullptr;
  }

  bool is_constant(const std::string& tensor) const {
    const Node* node = links_.producer(tensor);
    return node ? (restates(*node) || rearranges(*node)) && is_constant(node->inputs[0])
                : graph_.constant(tensor) != nullptr;
  }

  void check_conversion(const Node& node) {
    const Tensor* stored = node.is("DequantizeLinear") ? graph_.constant_input(node, 0) : nullptr;
    if (stored && stored->dtype() == DType::int32) return check(false, node, "a bias must be float, not int32");
    check(!stored || version_ >= TensorRtVersion::v10, node,
          "version 8 is reported to need float weights behind a QuantizeLinear, not 8-bit constants");
    const Tensor* zero = graph_.constant_input(node, 2);
    // Without a zero point, a QuantizeLinear makes uint8.
    const bool is_signed =
        zero ? zero->dtype() == DType::int8
             : node.is("DequantizeLinear") || static_cast<DType>(node.integer("output_dtype", 0)) == DType::int8;
    check(is_signed, node, "quantized values must be int8");
    check(!zero || std::ranges::count(zero->floats(), 0) == zero->size(), node, "zero points must be 0");
    const Tensor* scales = graph_.constant_input(node, 1);
    check(scales && std::ranges::all_of(scales->floats(), [](float scale) { return scale > 0; }), node,
          "scales must be constants above 0");
    if (scales && scales->size() > 1) check_axis(node);
    const auto dequantizes = [](const Node* reader) { return reader->is("DequantizeLinear"); };
    check(!node.is("QuantizeLinear") || std::ranges::all_of(links_.readers(node.output()), dequantizes), node,
          "only a DequantizeLinear may read quantized values");
  }

  void check_axis(const Node& node) {
    check(is_constant(node.inputs[0]), node, "an activation must have one scale, not one for each channel");
    for (const Node* reader : links_.readers(node.output())) {
      if (!reader->is_any({"Conv", "ConvTranspose"}) || reader->inputs[1] != node.output()) continue;
      check(node.axis(1, 4) == (reader->is("Conv") ? 0 : 1), node,
            "weights' scales must run along the output channels");
    }
  }

  /// Only the next node reads it, and an integer convolution makes it.
  bool could_fuse(const std::string& tensor) const {
    const Node* norm = made_by(tensor, "BatchNormalization");
    const Node* conv = made_by(norm ? norm->inputs[0] : tensor, "Conv");
    return conv && links_.sole_reader(tensor) && made_by(conv->inputs[0], "DequantizeLinear") &&
           made_by(conv->inputs[1], "DequantizeLinear");
  }

  bool could_fuse_unrounded(const std::string& tensor) const {
    const Node* reading = made_by(tensor, "DequantizeLinear");
    const Node* rounding = reading ? made_by(reading->inputs[0], "QuantizeLinear") : nullptr;
    return rounding && links_.sole_reader(tensor) && links_.sole_reader(rounding->output()) &&
           could_fuse(rounding->inputs[0]);
  }

  void check_residual(const Node& add) {
    const auto any = [&](const auto& test) { return std::ranges::any_of(add.inputs, test); };
    if (any([&](const std::string& input) { return is_constant(input); })) return;
    if (any([&](const std::string& input) { return could_fuse(input); })) {
      check(any([&](const std::string& input) { return made_by(input, "DequantizeLinear") != nullptr; }), add,
            "to fuse with its convolution, a residual Add needs its other input quantized");
    } else {
      check(!any([&](const std::string& input) { return could_fuse_unrounded(input); }), add,
            "to fuse with its convolution, a residual Add must read it with no QuantizeLinear between");
    }
  }

  const Graph& graph_;
  Links links_;
  TensorRtVersion version_;
};

}  // namespace

Names broken_tensorrt_rules(const Graph& graph, TensorRtVersion version) {
  const TensorrtRules rules(graph, version);
  Names sentences;
  for (const auto& [rule, nodes] : rules.broken) {
    sentences.push_back(fmt::format("for TensorRT, {} (node '{}'{})", rule, nodes.front()->name,
                                    nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : ""));
  }
  return sentences;
}

void warn_of_tensorrt_rules(const Graph& graph, TensorRtVersion version, Warnings& warnings) {
  const Names sentences = broken_tensorrt_rules(graph, version);
  for (const std::string& sentence : sentences) warnings.push_back(fmt::format("{}: {}", graph.label, sentence));
  if (!sentences.empty()) warnings.back() += ". `detquant quantize --target tensorrt` follows these rules";
}

bool seems_meant_for_tensorrt(const Graph& graph) {
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op.ends_with("_TRT"); })) return true;
  auto roundings = graph.nodes | std::views::filter([](const Node& node) { return node.is("QuantizeLinear"); });
  return !roundings.empty() && std::ranges::all_of(roundings, [&](const Node& node) {
    const Tensor* zero = graph.constant_input(node, 2);
    return zero && zero->dtype() == DType::int8 && std::ranges::count(zero->floats(), 0) == zero->size();
  });
}

}  // namespace detquant
