#include "calibrate/statistics.hpp"

#include <algorithm>
#include <span>

#include "autograd/probe.hpp"
#include "core/fail.hpp"
#include "core/turns.hpp"
#include "detector/queries.hpp"

namespace detquant {
namespace {

/// For the samples that are in flight at once, so that a large model does not need that much for each thread.
constexpr std::size_t probe_bytes = std::size_t{1} << 30U;
/// However many places one image has, they show only a few objects.
constexpr std::size_t fewest_fitted_samples = 48;
/// Gradients take longer than all the rest, and settle with few samples. Ranges need fewer than GPTQ's choice of
/// places.
constexpr std::size_t gradient_samples_for_gptq = 24;
constexpr std::size_t gradient_samples_for_ranges = 8;

/// Enough for the smallest feature map to give its places. The time of GPTQ grows with them.
std::size_t samples_to_fit(const FusedGraph& source, std::size_t available) {
  std::size_t count = fewest_fitted_samples;
  for (const OpId layer : source.layers()) {
    const FusedOp& op = source.ops[layer];
    const Shape shape = source.tensors[op.outputs[0]].map_shape();
    count = std::max(count, places_wanted(*op.linear) / (shape[0] * shape[2] * shape[3]));
  }
  return std::min(count, available);
}

/// Its values follow from those of other tensors: it is a choice of their channels, or an activation function of one.
bool is_derived(const FusedGraph& source, TensorId tensor) {
  if (!source.tensors[tensor].producer) return false;
  const FusedOp& op = source.ops[*source.tensors[tensor].producer];
  return op.kind == FusedOp::Kind::move_channels ||
         (source.function_after(op.inputs[0]) == &op && !is_derived(source, op.inputs[0]));
}

/// The tensor whose gradient weighs this one's errors.
const std::string& weighing_tensor(const FusedGraph& source, TensorId tensor) {
  const FusedOp* function = source.function_after(tensor);
  return source.tensors[function ? function->outputs[0] : tensor].name;
}

class Observer {
 public:
  Observer(const FusedGraph& source, ObserverOptions options, std::size_t samples, ActivationCache& cache)
      : source_(source), options_(options), cache_(cache) {
    result.fitted_samples = samples_to_fit(source, samples);
    result.histograms.resize(source.tensors.size());
    result.outputs.resize(source.ops.size());
    for (const OpId layer : options.for_gptq ? source.layers() : std::vector<OpId>{})
      result.outputs[layer].resize(result.fitted_samples);
    for (TensorId id = 0; id < source.tensors.size(); ++id) {
      if (is_derived(source, id)) continue;
      const Activation& tensor = source.tensors[id];
      observed_.push_back(id);
      result.histograms[id].resize(tensor.channels());
      const bool is_input = std::ranges::count(source.graph.inputs, tensor.name, &Value::name) > 0;
      watched.push_back({{tensor.name}, is_input ? "" : weighing_tensor(source, id)});
      if (tensor.producer && !result.outputs[*tensor.producer].empty())
        watched.back().values.push_back(source.ops[*tensor.producer].unclipped().output());
    }
    result.queries.resize(result.fitted_samples);
    if (Names choices = query_choices(source.graph); !choices.empty()) watched.push_back({std::move(choices)});
  }

  /// Each tensor must be given the samples in order. Returns false if it holds a value that is not finite.
  bool add(std::size_t index, std::size_t sample, const Tensors& values, const Tensor* its_gradient) {
    if (index == observed_.size()) {
      for (const std::string& name : sample < result.queries.size() ? watched.back().values : Names{})
        result.queries[sample][name] = values.at(name);
      return true;
    }
    const TensorId id = observed_[index];
    const Activation& tensor = source_.tensors[id];
    const auto as_map = [&](const Tensor& one) { return as_feature_map(one, tensor.has_channels_last); };
    const Tensor gradient = its_gradient ? as_map(*its_gradient) : Tensor(DType::float32, {0});
    if (!add_to_histograms(id, as_map(values.at(tensor.name)), gradient.values<float>())) return false;

    if (!tensor.producer || sample >= result.outputs[*tensor.producer].size()) return true;
    const FusedOp& layer = source_.ops[*tensor.producer];
    const std::size_t count = (places_wanted(*layer.linear) + result.fitted_samples - 1) / result.fitted_samples;
    Random random(sample * source_.tensors.size() + id);
    result.outputs[*tensor.producer][sample] = sample_outputs(
        as_map(values.at(layer.unclipped().output())),
        options_.favours_detections ? gradient.values<float>() : std::span<const float>(), count, random, cache_);
    return true;
  }

  std::vector<Watched> watched;
  Statistics result;

 private:
  bool add_to_histograms(TensorId id, const Tensor& map, std::span<const float> gradient) {
    const Activation& tensor = source_.tensors[id];
    const std::span<const float> numbers = map.values<float>();
    const std::size_t area = map.shape()[2] * map.shape()[3];
    for (std::size_t plane = 0; plane * area < numbers.size(); ++plane) {
      Histogram& histogram = result.histograms[id][plane % tensor.channels()];
      if (!histogram.add(numbers.subspan(plane * area, area),
                         gradient.empty() ? gradient : gradient.subspan(plane * area, area)))
        return false;
    }
    return true;
  }

  const FusedGraph& source_;
  ObserverOptions options_;
  ActivationCache& cache_;
  std::vector<TensorId> observed_;
};

}  // namespace

Statistics observe(const FusedGraph& source, const std::optional<Head>& head, const Samples& samples,
                   ObserverOptions options, ActivationCache& cache, const Workers& workers) {
  Observer observer(source, options, samples.count, cache);
  workers.report("Measuring", 0, samples.count);
  const std::vector<Watched>& watched = observer.watched;
  const Probe probe(source.graph, samples.load(0), head, watched);
  std::vector<Probed> probed(
      std::min(options.for_gptq ? gradient_samples_for_gptq : gradient_samples_for_ranges, samples.count));
  Turns turns(watched.size());
  const auto measure = [&](std::size_t sample) {
    std::size_t first_broken = watched.size();
    const auto view = [&](std::size_t index, const Tensors& values, const Tensor* gradient) {
      turns.take(index, sample, [&] {
        if (!observer.add(index, sample, values, gradient)) first_broken = std::min(first_broken, index);
      });
    };
    if (sample < probed.size()) {
      probed[sample] = probe.show_gradients(samples.load(sample), sample, view);
    } else {
      probe.show_values(samples.load(sample), view);
    }
    if (first_broken < watched.size())
      fail("{}: the float model itself gives infinity or NaN in the tensor '{}' on these images", source.graph.label,
           watched[first_broken].values.front());
  };
  const auto measure_all = [&](const Workers& some, std::size_t begin, std::size_t end) {
    std::mutex mutex;
    std::size_t done = begin;
    some.for_each(end - begin, [&](std::size_t index) {
      try {
        measure(begin + index);
      } catch (...) {
        turns.give_up(begin + index);
        throw;
      }
      const std::scoped_lock lock(mutex);
      workers.report("Measuring", ++done, samples.count);
    });
  };
  measure_all(workers.at_most(probe_bytes / (probe.bytes() + 1)), 0, probed.size());
  measure_all(workers, probed.size(), samples.count);
  observer.result.gradient_stops = probe.stops();
  for (const Probed& sample : probed) {
    observer.result.total_weight += sample.weight;
    observer.result.classes.insert(sample.classes.begin(), sample.classes.end());
  }
  return std::move(observer.result);
}

}  // namespace detquant
