#pragma once

#include <functional>
#include <map>
#include <optional>

#include "graph/edit.hpp"
#include "graph/shapes.hpp"

namespace detquant {

/// Where a vector-Jacobian product is taken: from one output `y` of a node back to one input `x`.
struct Vjp {
  Builder& build;
  const Graph& graph;
  const Shapes& shapes;
  const Node& node;
  std::size_t input;
  std::string y;
  std::string gradient;  ///< At y.
  std::string x = node.inputs[input];
  Shape x_shape = shapes.at(x).shape;
  Shape y_shape = shapes.at(y).shape;

  std::string apply(const std::string& op, const std::string& tensor) const { return build.add(op, {tensor}); }
  std::string times(const std::string& one, const std::string& other) const { return build.add("Mul", {one, other}); }
  std::string times(const std::string& one, float factor) const { return times(one, build.scalar(factor)); }
  std::string minus(const std::string& one, const std::string& other) const { return build.add("Sub", {one, other}); }
  /// 1 where the comparison holds, else 0.
  std::string mask(const std::string& op, const std::string& one, const std::string& other) const {
    return build.cast(build.add(op, {one, other}), DType::float32);
  }
  /// Undoes the broadcast of x to the shape that this gradient has.
  std::string summed_to_input(const std::string& broadcast, const Shape& shape) const;
};

/// The gradient at x. Absent if the rule does not cover that input, or that form of the operator.
using Gradient = std::optional<std::string>;

/// By operator. Each is tested against finite differences.
using Rules = std::map<std::string, std::function<Gradient(const Vjp&)>>;

Rules elementwise_rules();
Rules linear_rules();
Rules move_rules();
Rules reduction_rules();
const Rules& all_rules();

/// No gradient passes this node by design, so it needs no rule.
bool stops_gradients(const Node& node);

}  // namespace detquant
