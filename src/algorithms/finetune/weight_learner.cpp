// Each weight has an offset, in steps of its grid, and moves once that rounds to a whole step. The gradient passes the
// rounding straight through. GPTQ has rounded each weight to make up for its neighbours, so one that moves by chance
// does harm: the learning rate lets only a gradient that keeps its sign move one.
#include <algorithm>
#include <cmath>

#include "algorithms/finetune/learner.hpp"
#include "autograd/kernels/adam.hpp"

namespace detquant {
namespace {

// How far each kind of number drifts in the phase if its gradients are pure noise, which grows with the root of the
// number of steps.
constexpr double offset_drift = 0.2;  ///< In steps of the grid.
constexpr double gain_drift = 0.002;  ///< As a share of the filter.
constexpr double bias_drift = 0.002;  ///< As a share of the output channel's deviation.
/// A shorter phase gets no higher rate, since all the numbers move together and would overshoot.
constexpr double fewest_steps = 200;

class WeightLearner : public Learner {
 public:
  WeightLearner(const QModel& model, const Context& context)
      : Learner(simulate_all(model)), model_(model), context_(context), layers_(model.integer_layers()) {
    for (const std::string& name : WeightLearner::wanted()) add_change(name, simulation.parameters.at(name).shape());
  }

  Names wanted() const override {
    Names names;
    for (const auto& [id, layer] : simulation.layers) {
      names.push_back(layer.bias);
      if (layer.weights.empty()) continue;
      names.push_back(layer.weights);
      if (!model_.rules.per_tensor) names.push_back(layer.gains);
    }
    return names;
  }

  Tensors parameters() const override {
    Tensors values = simulation.parameters;
    context_.workers.for_each(layers_.size(), [&](std::size_t index) {
      const OpId id = layers_[index];
      const Simulation::Layer& layer = simulation.layers.at(id);
      const auto set = [&](const std::string& name, const std::vector<float>& numbers) {
        values.at(name) = Tensor(values.at(name).shape(), numbers);
      };
      set(layer.bias, bias(changes, id));
      if (changes.contains(layer.gains)) set(layer.gains, gains(changes, id));
      if (!changes.contains(layer.weights)) return;
      std::vector<float> weights = values.at(layer.weights).floats();
      QWeights moved = *model_.layers[id].weights;
      const std::vector<float>& input_scales = model_.input_of(id).scales;
      move_weights(changes, id, moved, [&](std::size_t place, std::size_t filter, std::size_t column) {
        weights[place] = moved.scales[filter] * static_cast<float>(moved.values[filter][column]) /
                         input_scales[column % input_scales.size()];
      });
      set(layer.weights, weights);
    });
    return values;
  }

  // The gradient at a change is that at its value times a positive constant, which Adam ignores.
  void learn(const Tensors& gradients, Step step) override {
    context_.workers.for_each(layers_.size(), [&](std::size_t index) {
      const Simulation::Layer& layer = simulation.layers.at(layers_[index]);
      for (const auto& [name, drift] :
           {std::pair(layer.weights, offset_drift), {layer.gains, gain_drift}, {layer.bias, bias_drift}}) {
        if (gradients.contains(name))
          descend(name, gradients.at(name).values<float>(), step,
                  static_cast<float>(drift / std::sqrt(std::max(fewest_steps, step.expected))));
      }
    });
  }

  QModel apply(const Tensors& its_changes) const override {
    QModel model = model_;
    for (const auto& [id, layer] : simulation.layers) {
      QWeights& weights = *model.layers[id].weights;
      weights.bias = bias(its_changes, id);
      if (its_changes.contains(layer.weights)) move_weights(its_changes, id, weights, [](auto...) {});
      if (its_changes.contains(layer.gains))
        std::ranges::transform(weights.scales, gains(its_changes, id), weights.scales.begin(), std::multiplies());
    }
    return model;
  }

 private:
  std::vector<float> bias(const Tensors& its_changes, OpId id) const {
    std::vector<float> values = model_.layers[id].weights->bias;
    const TensorSensitivity& channels = context_.sensitivities[model_.source->ops[id].outputs[0]];
    const auto moves = its_changes.at(simulation.layers.at(id).bias).values<float>();
    for (std::size_t filter = 0; filter < values.size(); ++filter)
      values[filter] += moves[filter] * std::sqrt(channels[filter]->variance);
    return values;
  }

  std::vector<float> gains(const Tensors& its_changes, OpId id) const {
    std::vector<float> values = its_changes.at(simulation.layers.at(id).gains).floats();
    for (float& value : values) value += 1;
    return values;
  }

  /// Moves each weight by its rounded offset, as far as the target's limits allow, and calls `moved` for it.
  void move_weights(const Tensors& its_changes, OpId id, QWeights& weights, const auto& moved) const {
    const LinearView& view = *model_.source->ops[id].linear;
    const WeightLimits limits = model_.weight_limits(id);
    const auto offsets = its_changes.at(simulation.layers.at(id).weights).values<float>();
    const std::size_t size = view.geometry.filter_size();
    for (const std::size_t place : nonzero_when_rounded(offsets)) {
      const auto [filter, column] = view.position_of(place);
      limits.set({weights.values[filter], size}, column,
                 static_cast<float>(weights.values[filter][column]) + offsets[place]);
      moved(place, filter, column);
    }
  }

  QModel model_;
  const Context& context_;
  std::vector<OpId> layers_;
};

}  // namespace

std::unique_ptr<Learner> weight_learner(const QModel& model, const Context& context) {
  return std::make_unique<WeightLearner>(model, context);
}

}  // namespace detquant
