#pragma once

#include "algorithms/finetune/simulation.hpp"
#include "algorithms/finetune/teacher.hpp"
#include "autograd/backward.hpp"
#include "execute/parts.hpp"

namespace detquant {

/// The forward and backward passes of a simulation.
class GradientPass {
 public:
  GradientPass(const Simulation& simulation, const Names& wanted, const Teacher& teacher, Tensors sample,
               const Engine& engine);

  /// For each wanted parameter that the loss depends on, summed over `count` samples from `first`. The result does not
  /// depend on the number of threads.
  Tensors run(const Tensors& parameters, const Samples& samples, std::size_t first, std::size_t count,
              const Workers& workers) const;

 private:
  Tensors run_one(const Tensors& parameters, Tensors values) const;

  const Teacher& teacher_;
  Names outputs_;
  Backward backward_;
  PartSessions passes_;
  std::size_t parts_ = 0;
  std::size_t bytes_ = 0;  ///< That the forward pass keeps for the backward one.
};

}  // namespace detquant
