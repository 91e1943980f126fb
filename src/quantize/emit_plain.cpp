#include "quantize/activation.hpp"
#include "quantize/emit.hpp"

namespace detquant {
namespace {

/// Adds the integer steps to a copy of the float graph. They read a wire's view: its values over its channels' factors.
/// Where there are no factors the view is the wire itself, under its own name. What is unread goes.
class PlainEmitter {
 public:
  PlainEmitter(const Body& body, const Wiring& wiring, const Encodings& encodings,
               const std::vector<CodeLimits>& limits, const TargetRules& target)
      : result{body.graph},
        body_(body),
        wiring_(wiring),
        encodings_(encodings),
        limits_(limits),
        target_(target),
        writer_(result.graph),
        codes_(body.wires.size()),
        views_(body.wires.size()) {}

  void emit() {
    for (WireId wire = 0; wire < body_.wires.size(); ++wire) {
      if (wiring_.coded(wire)) add_edges(wire);
    }
    for (StepId id = 0; id < body_.steps.size(); ++id) {
      if (wiring_.integer[id]) add_step(id);
    }
    writer_.finish();
  }

  QuantizedGraph result;

 private:
  enum class Factors { on, off };

  std::string rescale(const std::string& tensor, WireId wire, Factors way, const std::string& output = {}) {
    const Encoding& encoding = encodings_[wire];
    std::vector<float> gains;
    for (const float step : encoding.steps)
      gains.push_back(way == Factors::on ? encoding.scale / step : step / encoding.scale);
    return writer_.add("Mul", {tensor, writer_.constant(Tensor({1, std::ssize(gains), 1, 1}, gains), "factors")}, {},
                       output);
  }

  /// ONNX Runtime would quantize such a convolution by itself, unless a Mul parts it from the DQ.
  bool feeds_float_conv_before_q(const Wire& wire) const {
    return std::ranges::any_of(wire.readers, [&](StepId reader) {
      const Step& step = body_.steps[reader];
      return step.kind == Step::Kind::conv && !wiring_.integer[reader] && wiring_.coded(step.outputs[0]);
    });
  }

  void add_edges(WireId id) {
    const Wire& wire = body_.wires[id];
    const Encoding& encoding = encodings_[id];
    const bool entered = wiring_.forms[id] == Wiring::Form::entered;
    const bool is_itself = !entered && encoding.is_uniform() && !feeds_float_conv_before_q(wire);
    views_[id] = is_itself ? wire.name : writer_.fresh(wire.name + "_view");
    if (!wiring_.fused(id)) {
      codes_[id] = writer_.fresh(wire.name + "_codes");
      writer_.dequantize(codes_[id], encoding.coding(), views_[id]);
    }
    if (entered) {
      writer_.quantize(encoding.is_uniform() ? wire.name : rescale(wire.name, id, Factors::on), encoding.coding(),
                       codes_[id]);
    } else if (!is_itself) {
      rescale(views_[id], id, Factors::off, wire.name);
    }
    for (Node& node : result.graph.nodes) {
      if (node.is("Shape") && node.inputs[0] == wire.name) node.inputs[0] = views_[id];
    }
  }

  /// The name under which a step is to give a wire. Its Q is added with it.
  std::string unrounded(WireId wire) {
    if (wiring_.fused(wire)) return views_[wire];
    std::string name = writer_.fresh(body_.wires[wire].name + "_exact");
    writer_.quantize(name, encodings_[wire].coding(), codes_[wire]);
    return name;
  }

  /// Codes saturate, which may be all that the Relu or Clip after a step does.
  bool needs_clip(const Step& step) const {
    if (!step.clip) return false;
    const Encoding& output = encodings_[step.outputs[0]];
    const float limit = body_.graph.scalar_input(*step.clip, 2).value_or(INFINITY);
    return wiring_.fused(step.outputs[0]) || output.zero > 0 || std::round(limit / output.scale) < top_code;
  }

  void add_step(StepId id) {
    const Step& step = body_.steps[id];
    const WireId output = step.outputs[0];
    Node node = *step.node;
    if (!step.moves_codes()) node.inputs.resize(step.inputs.size());
    for (std::size_t index = 0; index < step.inputs.size(); ++index) node.inputs[index] = views_[step.inputs[index]];
    for (std::size_t index = 0; index < step.outputs.size(); ++index)
      node.outputs[index] = unrounded(step.outputs[index]);
    if (step.kind == Step::Kind::conv) {
      const Encoding& input = encodings_[step.inputs[0]];
      ConvTensors& names = result.convolutions.emplace_back(
          writer_.add_filters(node, filters_on_codes(body_, step, input), input, encodings_[output], limits_[id]));
      names.step = id;
      names.input_codes = codes_[step.inputs[0]];
    }
    if (step.kind == Step::Kind::swish) node.inputs.push_back(gate_of(step));
    if (step.kind == Step::Kind::swish && target_.style == Style::fused && !encodings_[output].is_uniform()) {
      const std::string last = std::exchange(node.outputs[0], writer_.fresh(node.name + "_true"));
      rescale(node.output(), output, Factors::on, last);
    }
    if (needs_clip(step)) {
      Node clip = *step.clip;
      clip.outputs = std::exchange(node.outputs, {writer_.fresh(node.name + "_unclipped")});
      clip.inputs[0] = node.output();
      writer_.add(std::move(clip));
    }
    writer_.add(std::move(node));
  }

  std::string gate_of(const Step& swish) {
    const std::string& view = views_[swish.inputs[0]];
    const Encoding& input = encodings_[swish.inputs[0]];
    if (target_.style == Style::fused) return writer_.add(swish.gate->op, {view}, swish.gate->attributes);
    const auto line = [&](float gain, float shift, Coding coding) {
      return writer_.dequantize(writer_.true_values(view, input, gain, shift, coding, target_.per_tensor), coding);
    };
    // A hard sigmoid is a line that the codes' own saturation clips to 0..1.
    if (const Activation hard(&swish); !swish.gate->is("Sigmoid")) return line(hard.slope, hard.offset, gate_coding);
    return writer_.round(writer_.add("Sigmoid", {input.is_uniform() ? view : line(1, 0, logit_coding)}),
                         probability_coding);
  }

  const Body& body_;
  const Wiring& wiring_;
  const Encodings& encodings_;
  const std::vector<CodeLimits>& limits_;
  const TargetRules& target_;
  QdqWriter writer_;
  Names codes_;
  Names views_;
};

}  // namespace

QuantizedGraph emit_plain(const Body& body, const Wiring& wiring, const Encodings& encodings,
                          const std::vector<CodeLimits>& limits, const TargetRules& target) {
  PlainEmitter emitter(body, wiring, encodings, limits, target);
  emitter.emit();
  return std::move(emitter.result);
}

}  // namespace detquant
