#pragma once

#include <map>
#include <set>
#include <string>

#include "autograd/rules.hpp"

namespace detquant {

/// A graph, with the nodes that carry gradients from some of its tensors back to earlier ones.
struct Backward {
  Graph graph;
  Shapes shapes;  ///< Of the forward tensors and their gradients.
  std::map<std::string, std::string>
      output_gradients;                          ///< For each starting tensor, the input that takes its gradient.
  std::map<std::string, std::string> gradients;  ///< For each wanted tensor that gradients reach, its output.
  std::set<std::string> stops;  ///< The operators that gradients reached, and that have no rule to pass them on.
};

Backward make_backward(const Graph& forward, const Shapes& shapes, const Names& starts, const Names& wanted,
                       const Rules& rules = all_rules());

}  // namespace detquant
