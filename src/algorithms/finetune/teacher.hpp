#pragma once

#include "algorithms/context.hpp"
#include "algorithms/finetune/distillation.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// The float model, as what a quantized one is trained towards and measured against.
class Teacher {
 public:
  /// `start` is the model whose loss on the held-out samples is 1.
  Teacher(const DetectorModel& detector, const QModel& start, Samples held_out, const Engine& engine,
          const Workers& workers);

  /// Adds the queries that it chooses to the sample, for the model that follows it.
  Distillation::Outputs run(Tensors& sample) const { return float_model_.run(sample); }
  /// Makes a graph take those, and give what the loss compares. Returns the names of that.
  Names prepare_student(Graph& graph) const;
  const Distillation& distillation() const { return distillation_; }

  /// From the model's integer kernels, not from a simulation.
  double held_out_loss(const QModel& model) const { return distillation_.loss(held_out_errors(model)); }

 private:
  class Runner {
   public:
    Runner(Graph graph, Names outputs, const Shapes& shapes, const Engine& engine);
    /// The graph's other outputs go into the sample.
    Distillation::Outputs run(Tensors& sample) const;

   private:
    Names outputs_;
    std::optional<Session> session_;
  };

  Runner float_runner(const FusedGraph& source, const Engine& engine) const;
  Distillation::Errors held_out_errors(const QModel& model) const;

  Distillation distillation_;
  Names choices_;
  Runner float_model_;
  Samples held_out_;
  const Workers& workers_;
  ActivationCache cache_{0};
  std::vector<std::vector<CachedTensor>> references_;
  std::vector<Tensors> held_out_queries_;
};

}  // namespace detquant
