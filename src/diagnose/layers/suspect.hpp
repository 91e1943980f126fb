#pragma once

#include "diagnose/layers/study.hpp"
#include "graph/links.hpp"

namespace detquant {

/// A cause in plain words, and what to do about it.
struct Explanation {
  std::string cause;
  std::string message;
  std::string fix;
  bool is_rounding = false;             ///< Leaving the layer in float mends it.
  std::optional<ValueRange> range;      ///< What the converted tensor can hold.
  std::vector<const Node*> more_nodes;  ///< Those of the source that must be in float with the layer.
};

/// All that is known of one deviation, for the causes to look at.
struct Suspect {
  const Study& study;
  const StudiedRun& run;
  const Deviation& deviation;
  Tensor wanted;
  Tensor got;  ///< From the right inputs, and laid out as `wanted`.
  /// The nodes since the last tensors that both sides have, in order. A dump has none.
  std::vector<const Node*> source_nodes;
  std::vector<const Node*> converted_nodes;

  Suspect(const Study& whole, std::size_t index);

  /// The last of those with one of these operators.
  const Node* source_node(std::initializer_list<std::string_view> ops) const;
  const Node* converted_node(std::initializer_list<std::string_view> ops) const;

  /// What is left of the error if the converted side computed this instead, as a share of the error.
  double unexplained_by(const std::vector<float>& guess) const;
  double unexplained_by(const std::function<float(float)>& function_of_wanted) const;

  /// One of the source's tensors, for the run's images under any preprocessing.
  Tensor source_value(const std::string& tensor, const Preprocess& preprocess) const;
};

/// The value of a tensor that only constants go into, such as quantized weights.
std::optional<Tensor> constant_value(const Graph& graph, const std::string& tensor);

/// The first cause that fits, among those that are faults however small their effect.
std::optional<Explanation> explain_as_fault(const Suspect& suspect);

/// The kind of rounding that fits, else a cause called "unknown". Only its effect can make it a fault.
Explanation explain_by_degree(const Suspect& suspect);

/// A guess is taken if it leaves under this share of the error. Rounding keeps even a right one from leaving none.
constexpr double explained_share = 0.25;

// Two of the causes, which are also tried on the NMS inside a model.
std::optional<Explanation> explain_overflow(const Suspect& suspect);
std::optional<Explanation> explain_fp16_rounding(const Suspect& suspect);

}  // namespace detquant
