// The search for ranges predicts each tensor's error alone, from a few dozen pictures. Gradients measure the real error
// on thousands, among them the rare large values of uncommon objects. They mostly widen the ranges that clip those.
#include <algorithm>
#include <cmath>
#include <set>

#include "algorithms/algorithms.hpp"
#include "algorithms/finetune/learner.hpp"
#include "algorithms/ranges.hpp"

namespace detquant {
namespace {

/// How far a logarithm could move in the phase if all its gradients agreed.
constexpr double scale_reach = 8;
/// For a short phase.
constexpr double most_scale_rate = 0.03;
/// A scale stays above this share of what it was. A class that the images lack gives no gradient to defend its range,
/// and neither do the weights, whose rounding is left out here.
constexpr float least_shrink = 0.85F;

/// Each change is a logarithm: of a factor on a range's scale, on a zero point, or on an equalization scale.
class ScaleLearner : public Learner {
 public:
  ScaleLearner(const QModel& model, const Context& context)
      : Learner(simulate_activations(model)), model_(model), context_(context) {
    add_change("ranges", {std::ssize(model.activations)});
    add_change("zero_points", {std::ssize(model.activations)});
    add_change("equalization", {std::ssize(model.shared.equalization)});
    for (const auto& [id, quantizer] : simulation.quantizers) {
      if (!model.source->tensors[id].feeds_decode) learned_.push_back(id);
    }
    for (const auto& [range, values] : model.fixed_ranges) {
      if (model.shared.ranges.contains(range)) fixed_zero_points_.insert(model.shared.zero_point_sets[range]);
    }
  }

  Names wanted() const override {
    Names names;
    for (const TensorId id : learned_) {
      names.push_back(simulation.quantizers.at(id).scales);
      if (has_free_zero_point(id)) names.push_back(simulation.quantizers.at(id).zero_points);
    }
    return names;
  }

  Tensors parameters() const override {
    Tensors values = simulation.parameters;
    for (const TensorId id : learned_) {
      std::vector<float> scales = model_.activations[id].scales;
      for (std::size_t channel = 0; const auto [equalization, range] : model_.shared.channels[id])
        scales[channel++] *= factor(changes, "ranges", range) * factor(changes, "equalization", equalization);
      const Simulation::Quantizer& quantizer = simulation.quantizers.at(id);
      values[quantizer.scales] = Tensor::list(scales);
      values[quantizer.zero_points] =
          Tensor::list(std::vector(scales.size(), static_cast<float>(zero_point(changes, id))));
    }
    return values;
  }

  void learn(const Tensors& gradients, Step step) override {
    const Tensors values = parameters();
    std::vector<float> ranges(model_.activations.size());
    std::vector<float> zero_points(ranges.size());
    std::vector<float> equalizations(model_.shared.equalization.size());
    // The gradient at a logarithm is the value times the gradient at the value.
    const auto at_logarithms = [&](const std::string& name) {
      std::vector<float> products = values.at(name).floats();
      const auto found = gradients.find(name);
      for (std::size_t at = 0; at < products.size(); ++at)
        products[at] *= found == gradients.end() ? 0 : found->second.values<float>()[at];
      return products;
    };
    for (const TensorId id : learned_) {
      const std::vector<float> of_scales = at_logarithms(simulation.quantizers.at(id).scales);
      for (std::size_t channel = 0; channel < of_scales.size(); ++channel) {
        const auto [equalization, range] = model_.shared.channels[id][channel];
        if (!model_.fixed_ranges.contains(range)) ranges[range] += of_scales[channel];
        if (!model_.shared.equalization[equalization].is_pinned) equalizations[equalization] += of_scales[channel];
      }
      for (const float gradient : at_logarithms(simulation.quantizers.at(id).zero_points))
        zero_points[model_.shared.zero_point_sets[id]] += gradient;
    }
    const auto rate = static_cast<float>(std::min(most_scale_rate, scale_reach / step.expected));
    descend("ranges", ranges, step, rate);
    descend("zero_points", zero_points, step, rate);
    if (context_.methods.at("equalisation")) descend("equalization", equalizations, step, rate);
    keep_bounds();
  }

  QModel apply(const Tensors& its_changes) const override {
    QModel model = model_;
    for (auto& [range, values] : model.shared.ranges) {
      if (model.fixed_ranges.contains(range)) continue;
      const int before = model_.activations[range].qparams.zero_point;
      const float scale = scale_for(values, before, quint8) * factor(its_changes, "ranges", range);
      values = range_of({scale, zero_point(its_changes, range)}, quint8);
    }
    for (std::size_t index = 0; SharedParams::Equalization& equalization : model.shared.equalization)
      equalization.scale = std::min(1.F, equalization.scale * factor(its_changes, "equalization", index++));
    update_activations(model, context_.sensitivities);
    model.other_nodes.clear();
    return run_algorithms(QuantStage::weights, std::move(model), context_);
  }

 private:
  static float factor(const Tensors& its_changes, const std::string& name, std::size_t index) {
    return std::exp(its_changes.at(name).values<float>()[index]);
  }

  /// One at 0 is where a Relu needs it.
  bool has_free_zero_point(TensorId id) const {
    return !model_.rules.symmetric && model_.activations[id].qparams.zero_point > 0 &&
           !fixed_zero_points_.contains(model_.shared.zero_point_sets[id]);
  }

  int zero_point(const Tensors& its_changes, TensorId id) const {
    const int before = model_.activations[id].qparams.zero_point;
    const float moved =
        static_cast<float>(before) * factor(its_changes, "zero_points", model_.shared.zero_point_sets[id]);
    return has_free_zero_point(id) ? std::clamp<int>(std::lround(moved), 1, quint8.max() - 1) : before;
  }

  void keep_bounds() {
    const float lowest = std::log(least_shrink);
    const std::span<float> ranges = changes.at("ranges").writable<float>();
    const std::span<float> equalizations = changes.at("equalization").writable<float>();
    for (float& change : ranges) change = std::max(change, lowest);
    for (const TensorId id : learned_) {
      for (const auto [index, range] : model_.shared.channels[id])
        equalizations[index] = std::min(std::max(equalizations[index], lowest - ranges[range]),
                                        -std::log(model_.shared.equalization[index].scale));
    }
  }

  QModel model_;
  const Context& context_;
  std::vector<TensorId> learned_;
  std::set<TensorId> fixed_zero_points_;
};

}  // namespace

std::unique_ptr<Learner> scale_learner(const QModel& model, const Context& context) {
  return std::make_unique<ScaleLearner>(model, context);
}

}  // namespace detquant
