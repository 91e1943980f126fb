#include "quantize/emit_learned.hpp"

#include <cmath>

#include "graph/edit.hpp"
#include "quantize/learned_weights.hpp"

namespace detquant {
namespace {

bool fits_int8_kernels(const std::vector<int>& codes, const ConvGeometry& geometry, int pair_limit) {
  if (std::ranges::min(codes) < -128 || std::ranges::max(codes) > 127) return false;
  return geometry.depthwise() ||
         largest_pair_sum(Ints(codes.begin(), codes.end()), geometry.filters, geometry.group_channels) <= pair_limit;
}

class LearnedEmitter {
 public:
  LearnedEmitter(const Body& body, const Wiring& wiring, const std::vector<std::optional<Coding>>& codings)
      : result{body.graph},
        body_(body),
        wiring_(wiring),
        codings_(codings),
        links_(body.graph),
        builder_(result.graph) {}

  void emit(const LearnedScales& learned, int pair_limit) {
    for (StepId id = 0; id < body_.steps.size(); ++id) {
      const Step& step = body_.steps[id];
      if (!wiring_.integer[id]) continue;
      if (step.kind == Step::Kind::conv) add_filters(id, learned.weights.at(step.node->name), pair_limit);
      if (step.gate) {
        const auto found = learned.activations.find(step.gate->output());
        round(step.gate->output(), found == learned.activations.end() ? gate_coding : found->second);
      }
    }
    for (WireId wire = 0; wire < body_.wires.size(); ++wire) {
      if (codings_[wire]) add_wire(body_.wires[wire], *codings_[wire]);
    }
    builder_.finish();
  }

  QuantizedGraph result;

 private:
  Node& copy_of(const Node& node) { return result.graph.nodes[links_.index(node)]; }

  /// Frees the tensor's name for its rounded values. Returns the names of the exact and of the rounded ones.
  std::pair<std::string, std::string> part(const std::string& tensor) {
    if (const Node* producer = links_.producer(tensor)) {
      const std::string exact = builder_.fresh(tensor + "_exact");
      std::ranges::replace(copy_of(*producer).outputs, tensor, exact);
      return {exact, tensor};
    }
    const std::string rounded = builder_.fresh(tensor + "_rounded");
    for (const Node* reader : links_.readers(tensor)) std::ranges::replace(copy_of(*reader).inputs, tensor, rounded);
    return {tensor, rounded};
  }

  void round(const std::string& tensor, Coding coding) {
    const auto [exact, rounded] = part(tensor);
    builder_.round(exact, coding, rounded);
  }

  void add_wire(const Wire& wire, Coding coding) {
    const Step* step = wire.producer ? &body_.steps[*wire.producer] : nullptr;
    const bool integer = step && wiring_.integer[*wire.producer];
    if (integer && step->clip) return add_clipped(wire, *step, coding);
    if (integer || !step || step->kind != Step::Kind::conv) return round(wire.name, coding);
    // ONNX Runtime would quantize a float convolution by itself before a Q with one scale.
    const auto [exact, rounded] = part(wire.name);
    const std::string scales = builder_.constant(Tensor::list(std::vector(wire.channels(), coding.scale)), "scale");
    const std::string zeros =
        builder_.constant(Tensor::list(std::vector<std::uint8_t>(wire.channels(), coding.zero)), "zero_point");
    builder_.dequantize(builder_.add("QuantizeLinear", {exact, scales, zeros}), coding, rounded);
  }

  /// A Relu between a layer and its Q would keep the two from fusing, so it works on the codes.
  void add_clipped(const Wire& wire, const Step& step, Coding coding) {
    const float limit = body_.graph.scalar_input(*step.clip, 2).value_or(INFINITY);
    const auto top =
        static_cast<std::uint8_t>(std::min<float>(top_code, std::round(limit / coding.scale) + coding.zero));
    std::string codes = builder_.quantize(step.node->output(), coding);
    if (coding.zero > 0 || top < top_code) {
      codes = builder_.add("Clip", {codes, builder_.constant(Tensor::scalar<std::uint8_t>(coding.zero)),
                                    builder_.constant(Tensor::scalar(top))});
    }
    builder_.dequantize(codes, coding, wire.name);
  }

  /// Weights whose pairs could saturate are stored as uint8, whose kernels are slower but exact.
  Names store_weights(const std::vector<int>& codes, const Shape& shape, bool as_int8, const std::string& name) {
    const auto store = [&]<typename Byte>(Byte zero) {
      std::vector<Byte> bytes;
      for (const int code : codes)
        bytes.push_back(
            std::clamp<int>(code + zero, std::numeric_limits<Byte>::min(), std::numeric_limits<Byte>::max()));
      return Names{builder_.constant(Tensor(shape, bytes), name + "_weights"),
                   builder_.constant(Tensor::list(std::vector(shape[0], zero)), "zero_point")};
    };
    if (as_int8) return store(std::int8_t{0});
    const int zero = std::max(std::min(128, top_code - std::ranges::max(codes)), -std::ranges::min(codes));
    return store(static_cast<std::uint8_t>(std::clamp(zero, 0, top_code)));
  }

  void add_filters(StepId id, const WeightCodes& learned, int pair_limit) {
    const Step& step = body_.steps[id];
    const Tensor& floats = body_.graph.constants.at(step.node->inputs[1]);
    WeightCodes weights = with_folded_gains(learned, floats.values<float>());
    const float input_scale = codings_[step.inputs[0]]->scale;
    const std::size_t size = weights.codes.size() / weights.scales.size();
    std::vector<float> bias_scales;
    std::vector<std::int32_t> bias;
    for (const float shift : conv_bias(body_.graph, *step.node)) {
      float& scale = weights.scales[bias.size()];
      // A filter so faint that its bias would not fit 32 bits is coded more coarsely.
      if (const float least = std::abs(shift) / input_scale * 0x1p-30F; scale < least) {
        for (int& code : std::span(&weights.codes[bias.size() * size], size))
          code = static_cast<int>(std::lround(code * scale / least));
        scale = least;
      }
      bias_scales.push_back(scale * input_scale);
      bias.push_back(static_cast<std::int32_t>(shift == 0 ? 0 : std::lround(shift / bias_scales.back())));
    }
    const bool as_int8 = fits_int8_kernels(weights.codes, conv_geometry(*step.node, body_.shapes), pair_limit);
    const Names stored = store_weights(weights.codes, floats.shape(), as_int8, step.node->name);
    const auto dequantize = [&](const Names& inputs) {
      return builder_.add("DequantizeLinear", inputs, {{"axis", 0}});
    };
    Node& conv = copy_of(*step.node);
    conv.inputs = {conv.inputs[0],
                   dequantize({stored[0], builder_.constant(Tensor::list(weights.scales), conv.name + "_weight_scales"),
                               stored[1]}),
                   dequantize({builder_.constant(Tensor::list(bias), conv.name + "_bias"),
                               builder_.constant(Tensor::list(bias_scales), "scale")})};
    result.convolutions.push_back({.step = id, .weights = stored[0]});
  }

  const Body& body_;
  const Wiring& wiring_;
  const std::vector<std::optional<Coding>>& codings_;
  Links links_;
  QdqWriter builder_;
};

}  // namespace

QuantizedGraph emit_learned(const Body& body, const Wiring& wiring, const std::vector<std::optional<Coding>>& codings,
                            const LearnedScales& learned, int pair_limit) {
  LearnedEmitter emitter(body, wiring, codings);
  emitter.emit(learned, pair_limit);
  return std::move(emitter.result);
}

}  // namespace detquant
