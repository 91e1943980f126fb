#pragma once

#include <map>
#include <string>

#include <set>

#include "graph/graph.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// A graph that carries gradients from some tensors of another back to earlier ones.
struct Backward {
  Graph graph;
  Names forward_tensors;  ///< Its inputs from the forward run.
  std::map<std::string, std::string>
      output_gradients;                          ///< For each starting tensor, the input that takes its gradient.
  std::map<std::string, std::string> gradients;  ///< For each wanted tensor that gradients reach, its output.
  std::set<std::string> stops;  ///< The operators that gradients reached, and that have no rule to pass them on.
};

Backward make_backward(const Graph& forward, const Shapes& shapes, const Names& starts, const Names& wanted);

}  // namespace detquant
