#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "diagnose/causes/box_mistakes.hpp"

namespace detquant {
namespace {

constexpr std::size_t most_values_shown = 12;  ///< Six anchors. A longer list is a grid, or too long to read.

/// The node's constant operand, with each value once, in the order in which they first come.
std::vector<float> distinct_operand(const Graph& graph, const Node& node) {
  std::optional<Tensor> operand = constant_value(graph, node.inputs[1]);
  if (!operand) operand = constant_value(graph, node.inputs[0]);
  std::vector<float> values;
  for (const float value : operand ? operand->floats() : std::vector<float>{}) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    if (values.size() > most_values_shown) return {};
  }
  return values;
}

bool are_strides(const std::vector<float>& values) {
  return std::ranges::all_of(
      values, [](float value) { return value >= 4 && std::exp2(std::round(std::log2(value))) == value; });
}

bool are_close(const std::vector<float>& one, const std::vector<float>& other) {
  return std::ranges::equal(
      one, other, [](float first, float second) { return std::abs(first - second) <= 0.02 * std::abs(first); });
}

}  // namespace

std::optional<Explanation> explain_decode(const Suspect& suspect) {
  const Study& study = suspect.study;
  const bool exp_differs = (suspect.source_node({"Exp"}) != nullptr) != (suspect.converted_node({"Exp"}) != nullptr);
  if (exp_differs && study.converted && !suspect.wanted.shape().empty() && suspect.wanted.shape().back() == 2)
    return wrong_new_coords("the sizes differ");
  const Node* source = suspect.source_node({"Mul", "Add", "Sub", "Div"});
  const Node* converted = suspect.converted_node({"Mul", "Add", "Sub", "Div"});
  if (!source || !converted || source->op != converted->op || !study.in_decode(*source)) return std::nullopt;
  const std::vector<float> wanted = distinct_operand(study.source, *source);
  const std::vector<float> got = distinct_operand(*study.converted, *converted);
  if (wanted.empty() || got.empty()) return std::nullopt;
  const std::string values =
      fmt::format("{:g} where the source has {:g}", fmt::join(got, ", "), fmt::join(wanted, ", "));
  if (source->is("Mul") && are_strides(wanted)) {
    // Strides that only changed places are still wrong.
    return wanted == got && suspect.deviation.error < 0.05 ? std::nullopt
                                                           : std::optional(wrong_stride("the strides are " + values));
  }
  if (are_close(wanted, got)) return std::nullopt;
  if (source->is("Mul") && wanted.size() > 1) return wrong_anchors("the anchors are " + values);
  const bool scales = source->is("Mul") && std::min(wanted[0], got[0]) >= 1 && std::max(wanted[0], got[0]) <= 2;
  const bool shifts = source->is_any({"Add", "Sub"}) && std::max(std::abs(wanted[0]), std::abs(got[0])) <= 0.5;
  if (wanted.size() == 1 && got.size() == 1 && (scales || shifts))
    return wrong_scale_x_y(fmt::format("the {} has {}", source->op, values));
  return std::nullopt;
}

}  // namespace detquant
