#include "autograd/rules.hpp"

namespace detquant {

std::string Vjp::summed_to_input(const std::string& broadcast, const Shape& shape) const {
  if (shape == x_shape) return broadcast;
  Ints axes;
  const std::size_t added = shape.size() - x_shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis < added || x_shape[axis - added] != shape[axis]) axes.push_back(static_cast<std::int64_t>(axis));
  }
  return build.reshape(build.add("ReduceSum", {broadcast, build.integers(axes)}), x_shape);
}

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (Rules family : {elementwise_rules(), linear_rules(), move_rules(), reduction_rules()}) all.merge(family);
    return all;
  }();
  return rules;
}

// They are flat between their steps.
bool stops_gradients(const Node& node) { return node.is_any({"Floor", "Ceil", "Round", "Sign"}); }

}  // namespace detquant
