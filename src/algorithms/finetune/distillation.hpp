#pragma once

#include <vector>

#include "detector/detector.hpp"
#include "quant/fused_graph.hpp"

namespace detquant {

/// The loss that training lowers: how far a model's detections lie from its float source's.
///
/// It is the error in each candidate's logit and box, weighted by its score in either model. What the model gives
/// beyond that, such as key points or masks, is a further term, and so is each output of a head that we do not know.
/// Those have no common unit, so each column's error counts relative to what it was at the start.
class Distillation {
 public:
  using Outputs = std::vector<Tensor>;

  struct Error {
    double sum = 0;
    double share = 0;  ///< Of the loss at the start, beside the others' shares.
  };
  using Errors = std::vector<Error>;  ///< One for the detections, and one for each further column.

  Distillation(const DetectorModel& detector, const FusedGraph& source);

  /// Adds the tensors that are compared to a graph of the detector, and returns their names.
  Names add_outputs(Graph& graph) const;

  Errors errors(const Outputs& source, const Outputs& model) const;
  /// So that these errors are a loss of 1.
  void start_from(const Errors& errors);
  double loss(const Errors& errors) const;
  /// Of the loss, for each of the model's outputs.
  Outputs gradients(const Outputs& source, const Outputs& model) const;

 private:
  Errors compare(const Outputs& source, const Outputs& model, Outputs* gradients) const;

  const DetectorModel& detector_;
  std::vector<ExtraColumns> parts_;
  std::vector<double> gains_;  ///< For each error.
};

}  // namespace detquant
