#include "quantize/emit.hpp"

#include <numeric>

#include "quantize/activation.hpp"

namespace detquant {
namespace {

using Kind = Step::Kind;

/// Adds the integer steps to a copy of the float graph. Each coded wire is also given back as floats under its own
/// name, which replaces the node that made it, so the float nodes and the decode need no change. What is unread goes.
class Emitter {
 public:
  Emitter(const Body& body, const Wiring& wiring, const Encodings& encodings, const std::vector<CodeLimits>& limits)
      : result{body.graph},
        body_(body),
        wiring_(wiring),
        encodings_(encodings),
        limits_(limits),
        links_(body.graph),
        builder_(result.graph),
        codes_(body.wires.size()),
        views_(body.wires.size()) {}

  void emit() {
    for (WireId wire = 0; wire < body_.wires.size(); ++wire) {
      if (wiring_.coded(wire)) add_edges(wire);
    }
    for (StepId id = 0; id < body_.steps.size(); ++id) {
      if (wiring_.integer[id]) add_step(id);
    }
    builder_.finish();
  }

  QuantizedGraph result;

 private:
  Names with_channel_scales(const std::string& tensor, const Encoding& encoding) {
    return {tensor, builder_.constant(Tensor::list(encoding.steps), "scale"),
            builder_.constant(Tensor::list(encoding.zeros), "zero_point")};
  }

  void add_edges(WireId id) {
    const Wire& wire = body_.wires[id];
    const Encoding& encoding = encodings_[id];
    codes_[id] = builder_.fresh(wire.name + "_codes");
    views_[id] = builder_.dequantize(codes_[id], encoding.coding());
    if (wiring_.forms[id] == Wiring::Form::entered) return add_entry(id);
    add_exit(id);
    for (Node& node : result.graph.nodes) {
      if (node.is("Shape") && node.inputs[0] == wire.name) node.inputs[0] = codes_[id];
    }
  }

  /// OpenCV 4.8 subtracts the zero points of a QuantizeLinear with a scale for each channel, where it should add them.
  /// A Mul before a plain one is right everywhere, and as fast.
  void add_entry(WireId id) {
    const Wire& wire = body_.wires[id];
    const Encoding& encoding = encodings_[id];
    if (follows_float_conv_on_codes(wire) ||
        std::ranges::count(encoding.zeros, encoding.zero) != std::ssize(encoding.zeros)) {
      builder_.add("QuantizeLinear", with_channel_scales(wire.name, encoding), {}, codes_[id]);
      return;
    }
    std::vector<float> gains;
    for (const float step : encoding.steps) gains.push_back(encoding.scale / step);
    const std::string scaled =
        encoding.is_uniform()
            ? wire.name
            : builder_.add("Mul", {wire.name, builder_.constant(Tensor({std::ssize(gains), 1, 1}, gains))});
    builder_.quantize(scaled, encoding.coding(), codes_[id]);
  }

  /// ONNX Runtime fuses DQ, one operator and Q without checking that the scales are scalars, and then refuses the
  /// graph. After a DQ and a Transpose it adds a slow pair of its own.
  bool mistakes_channel_scales(const Node& reader) const {
    if (reader.is_any({"Transpose", "Conv"})) return reader.is("Transpose");
    const Node* next = links_.sole_reader(reader.output());
    const Names& outputs = (next && next->is_any({"Relu", "Clip"}) ? *next : reader).outputs;
    for (WireId wire = 0; wire < body_.wires.size(); ++wire) {
      if (wiring_.forms[wire] == Wiring::Form::entered && std::ranges::count(outputs, body_.wires[wire].name) > 0 &&
          !swish_gate(links_, reader))
        return true;
    }
    return false;
  }

  /// A scale for each channel is twenty times slower to apply where channels come last. ONNX Runtime would move the
  /// DequantizeLinear there, but cannot move it past a Gather.
  void add_exit(WireId id) {
    std::string name = body_.wires[id].name;
    Ints channels(body_.wires[id].channels());
    std::iota(channels.begin(), channels.end(), 0);
    // If a Gather follows anyway, as it does to strip idle channels, it may as well copy bytes.
    if (const Node* reader = links_.sole_reader(name);
        reader && reader->is("Gather") && body_.wires[id].read_elsewhere) {
      if (const auto picked = picked_channels(body_.graph, body_.shapes, *reader, reader->output()))
        std::tie(name, channels) = std::tie(reader->output(), *picked);
    }
    Encoding encoding;
    for (const std::int64_t channel : channels) {
      encoding.steps.push_back(encodings_[id].steps[channel]);
      encoding.zeros.push_back(encodings_[id].zeros[channel]);
    }
    const std::string codes = builder_.gather(codes_[id], 1, channels);
    if (std::ranges::none_of(links_.readers(name),
                             [&](const Node* reader) { return mistakes_channel_scales(*reader); })) {
      builder_.add("DequantizeLinear", with_channel_scales(codes, encoding), {}, name);
      return;
    }
    const auto by_channel = [&](const std::vector<float>& values) {
      return builder_.constant(Tensor({std::ssize(values), 1, 1}, values));
    };
    const std::string centred = builder_.add(
        "Sub", {builder_.dequantize(codes, {.scale = 1}), by_channel({encoding.zeros.begin(), encoding.zeros.end()})});
    builder_.add("Mul", {centred, by_channel(encoding.steps)}, {}, name);
  }

  /// ONNX Runtime quantizes a float convolution by itself if it sits between a plain DQ and a plain Q. Only the DQ of
  /// an 8-bit input is plain.
  bool follows_float_conv_on_codes(const Wire& wire) const {
    return wire.producer && body_.steps[*wire.producer].kind == Kind::conv &&
           std::ranges::any_of(body_.graph.nodes, converts_codes);
  }

  void add_step(StepId id) {
    const Step& step = body_.steps[id];
    Node node = *step.node;
    if (step.moves_codes()) {
      for (std::size_t index = 0; index < step.inputs.size(); ++index) node.inputs[index] = codes_[step.inputs[index]];
      for (std::size_t index = 0; index < step.outputs.size(); ++index)
        node.outputs[index] = codes_[step.outputs[index]];
      builder_.add(std::move(node));
      return;
    }
    node.inputs.clear();
    for (const WireId input : step.inputs) node.inputs.push_back(views_[input]);
    const Encoding& input = encodings_[step.inputs[0]];
    const Encoding& output = encodings_[step.outputs[0]];
    if (step.kind == Kind::conv) {
      const Filters filters = filters_on_codes(body_, step, input);
      ConvTensors& names =
          result.convolutions.emplace_back(builder_.add_filters(node, filters, input, output, limits_[id]));
      names.step = id;
      names.input_codes = codes_[step.inputs[0]];
    }
    if (step.kind == Kind::swish) node.inputs.push_back(builder_.dequantize(gate_codes(step), gate_coding));
    if (node.is("Relu")) node = {"LeakyRelu", node.inputs, node.outputs, {{"alpha", 0.F}}, node.name};
    node.outputs = {builder_.fresh(node.output() + "_scaled")};
    quantize_and_clip(node.output(), step, output);
    builder_.add(std::move(node));
  }

  /// Codes saturate, which is a Relu for free where the zero point is 0.
  void quantize_and_clip(const std::string& tensor, const Step& step, const Encoding& output) {
    const std::string& codes = codes_[step.outputs[0]];
    const float limit = step.clip ? body_.graph.scalar_input(*step.clip, 2).value_or(INFINITY) : INFINITY;
    const auto top = static_cast<std::uint8_t>(
        std::min<float>(top_code, std::round(limit / output.scale) + static_cast<float>(output.zero)));
    if (!step.clip || (output.zero == 0 && top == top_code)) {
      builder_.quantize(tensor, output.coding(), codes);
    } else {
      builder_.add("Clip",
                   {builder_.quantize(tensor, output.coding()), builder_.constant(Tensor::scalar(output.zero)),
                    builder_.constant(Tensor::scalar(top))},
                   {}, codes);
    }
  }

  /// OpenCV 5 and 4.8 fuse a Sigmoid into the uint8 convolution that feeds only it, and get that wrong. The Identity
  /// keeps them from it, and ONNX Runtime drops it.
  std::string true_logits(WireId wire) {
    const std::string codes = builder_.true_values(views_[wire], encodings_[wire], 1, 0, logit_coding);
    return builder_.dequantize(builder_.add("Identity", {codes}), logit_coding);
  }

  std::string gate_codes(const Step& swish) {
    const WireId wire = swish.inputs[0];
    const Encoding& input = encodings_[wire];
    if (swish.gate->is("Sigmoid")) {
      const std::string logits = input.is_uniform() ? views_[wire] : true_logits(wire);
      return builder_.quantize(builder_.add("Sigmoid", {logits}), gate_coding);
    }
    // A hard sigmoid is a line that the codes' own saturation clips to 0..1.
    const Activation line(&swish);
    if (!input.is_uniform() || line.slope <= 0 || line.offset <= 0)
      return builder_.true_values(views_[wire], input, line.slope, line.offset, gate_coding);
    const std::string sloped =
        builder_.dequantize(codes_[wire], {.scale = input.scale * line.slope, .zero = input.zero});
    const std::string offset =
        builder_.dequantize(builder_.constant(Tensor::scalar<std::uint8_t>(1)), {.scale = line.offset});
    return builder_.quantize(builder_.add("Add", {sloped, offset}), gate_coding);
  }

  const Body& body_;
  const Wiring& wiring_;
  const Encodings& encodings_;
  const std::vector<CodeLimits>& limits_;
  Links links_;
  QdqWriter builder_;
  Names codes_;
  Names views_;  ///< For each wire, its codes as the integer operators see them.
};

}  // namespace

QuantizedGraph emit_raw_codes(const Body& body, const Wiring& wiring, const Encodings& encodings,
                              const std::vector<CodeLimits>& limits) {
  Emitter emitter(body, wiring, encodings, limits);
  emitter.emit();
  return std::move(emitter.result);
}

}  // namespace detquant
