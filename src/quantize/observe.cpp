#include "quantize/observe.hpp"

#include "core/fail.hpp"
#include "execute/probe.hpp"
#include "graph/operators.hpp"

namespace detquant {
namespace {

constexpr std::size_t probe_memory = std::size_t{1} << 30U;  // For the samples in flight at once.
constexpr std::size_t fewest_fitted_samples = 48;

/// Gradients take longer than the rest together, and settle with few samples.
std::size_t samples_with_gradients(const Methods& methods) { return methods.fits() ? 24 : 8; }

/// Enough for the smallest feature map to give its places. The fit's time grows with them.
std::size_t samples_to_fit(const Body& body, std::size_t available) {
  std::size_t count = fewest_fitted_samples;
  for (const StepId conv : body.convolutions()) {
    const Step& step = body.steps[conv];
    const Shape& shape = body.wires[step.outputs[0]].shape;
    count = std::max(count, places_wanted(conv_geometry(*step.node, body.shapes)) / (shape[0] * shape[2] * shape[3]));
  }
  return std::min(count, available);
}

/// The values of the wire follow from those of others: it is a choice of their channels, or an activation of one.
bool is_derived(const Body& body, WireId wire) {
  if (!body.wires[wire].producer) return false;
  const Step& step = body.steps[*body.wires[wire].producer];
  return step.kind == Step::Kind::channels ||
         (body.activation_after(step.inputs[0]) == &step && !is_derived(body, step.inputs[0]));
}

/// The tensor whose gradient weighs a wire's errors.
const std::string& weighing_tensor(const Body& body, WireId wire) {
  const Step* activation = body.activation_after(wire);
  return body.wires[activation ? activation->outputs[0] : wire].name;
}

class Observer {
 public:
  Observer(const Body& body, const Methods& methods, std::size_t samples, Stash& stash)
      : body_(body), methods_(methods), stash_(stash) {
    result.fitted_samples = samples_to_fit(body, samples);
    result.histograms.resize(body.wires.size());
    result.outputs.resize(body.steps.size());
    for (WireId wire = 0; wire < body.wires.size(); ++wire) {
      if (is_derived(body, wire)) continue;
      wires_.push_back(wire);
      result.histograms[wire].resize(body.wires[wire].channels());
      values.push_back(body.wires[wire].name);
      const auto is_it = [&](const Value& input) { return input.name == body.wires[wire].name; };
      if (std::ranges::none_of(body.graph.inputs, is_it)) gradients.push_back(weighing_tensor(body, wire));
    }
    for (const StepId conv : methods.fits() ? body.convolutions() : std::vector<StepId>{}) {
      values.push_back(body.layer_name(conv));
      result.outputs[conv].resize(result.fitted_samples);
    }
  }

  /// `first` is the number of the first of these samples. Each wire takes them in order, on one thread.
  void add(const std::vector<Probed>& probed, std::size_t first, const Workers& workers) {
    for (const Probed& sample : probed) {
      result.weight += sample.weight;
      result.classes.insert(sample.classes.begin(), sample.classes.end());
    }
    workers.for_each(wires_.size(), [&](std::size_t task) {
      for (std::size_t index = 0; index < probed.size(); ++index) add(wires_[task], probed[index], first + index);
    });
  }

  Names values;
  Names gradients;
  Observation result;

 private:
  void add(WireId id, const Probed& probed, std::size_t sample) {
    const Wire& wire = body_.wires[id];
    const auto numbers = probed.values.at(wire.name).values<float>();
    const auto found = probed.gradients.find(weighing_tensor(body_, id));
    const auto slopes = found == probed.gradients.end() ? std::span<const float>() : found->second.values<float>();
    const std::size_t area = wire.shape[2] * wire.shape[3];
    for (std::size_t plane = 0; plane * area < numbers.size(); ++plane) {
      if (!result.histograms[id][plane % wire.channels()].add(
              numbers.subspan(plane * area, area), slopes.empty() ? slopes : slopes.subspan(plane * area, area))) {
        fail("{}: the float model itself gives infinity or NaN in the tensor '{}' on these images", body_.graph.label,
             wire.name);
      }
    }
    if (!wire.producer || sample >= result.outputs[*wire.producer].size()) return;
    const Node& conv = *body_.steps[*wire.producer].node;
    const std::size_t count =
        (places_wanted(conv_geometry(conv, body_.shapes)) + result.fitted_samples - 1) / result.fitted_samples;
    Random random(sample * body_.wires.size() + id);
    result.outputs[*wire.producer][sample] = sample_outputs(
        probed.values.at(conv.output()), methods_.weighting ? slopes : std::span<const float>(), count, random, stash_);
  }

  const Body& body_;
  const Methods& methods_;

  Stash& stash_;
  std::vector<WireId> wires_;
};

}  // namespace

Observation observe(const Body& body, const std::optional<Head>& head, const Samples& samples, const Methods& methods,
                    Stash& stash, const Workers& workers) {
  Observer observer(body, methods, samples.count, stash);
  // One probe at a time, since each holds the weights and the memory of its runs.
  const auto measure = [&](std::size_t begin, std::size_t end, const Names& gradients) {
    const Probe probe(body.graph, samples.load(0), head, observer.values, gradients);
    const std::size_t at_once = std::clamp<std::size_t>(probe_memory / probe.bytes(), 1, workers.threads());
    for (std::size_t first = begin; first < end; first += at_once) {
      std::vector<Probed> probed(std::min(at_once, end - first));
      workers.for_each(probed.size(), [&](std::size_t index) {
        probed[index] = probe.run(samples.load(first + index), first + index);
      });
      observer.add(probed, first, workers);
      workers.report("Measuring", first + probed.size(), samples.count);
    }
  };
  const std::size_t with_gradients = std::min(samples_with_gradients(methods), samples.count);
  workers.report("Measuring", 0, samples.count);
  measure(0, with_gradients, observer.gradients);
  if (with_gradients < samples.count) measure(with_gradients, samples.count, {});
  return std::move(observer.result);
}

}  // namespace detquant
