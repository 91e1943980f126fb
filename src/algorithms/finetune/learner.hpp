#pragma once

#include <memory>

#include "algorithms/context.hpp"
#include "algorithms/finetune/simulation.hpp"

namespace detquant {

/// What one phase of the training learns. Each number is a change to the model that the phase starts from, so all
/// start at 0.
class Learner {
 public:
  /// Where a step lies in its phase.
  struct Step {
    std::size_t number = 1;
    double expected = 1;  ///< How many the phase will have.
    float decay = 1;      ///< The share of the full learning rate.
  };

  explicit Learner(Simulation its_simulation) : simulation(std::move(its_simulation)) {}
  virtual ~Learner() = default;

  /// The simulation's inputs whose gradients are needed.
  virtual Names wanted() const = 0;
  /// The values of all its parameters, with the changes so far.
  virtual Tensors parameters() const = 0;
  virtual void learn(const Tensors& gradients, Step step) = 0;
  virtual QModel apply(const Tensors& its_changes) const = 0;

  const Simulation simulation;
  Tensors changes;
  Tensors moments;  ///< The optimiser's.

 protected:
  void add_change(const std::string& name, const Shape& shape);
  /// One step of Adam. Threads may take them for different names at once.
  void descend(const std::string& name, std::span<const float> gradients, Step step, float rate);
};

/// The activations' ranges, zero points and equalization scales, with the float model's weights. Applying them fits the
/// weights again.
std::unique_ptr<Learner> scale_learner(const QModel& model, const Context& context);

/// The weights' rounding, the filters' scales and the biases.
std::unique_ptr<Learner> weight_learner(const QModel& model, const Context& context);

}  // namespace detquant
