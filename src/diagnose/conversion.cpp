#include "diagnose/conversion.hpp"

#include <cmath>

#include "core/random.hpp"
#include "graph/operators.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

constexpr double float_limit = 0.002;
constexpr double half_limit = 0.02;
/// Runtimes round a few codes differently, and each such code changes others in the next layer.
constexpr double quantized_limit = 0.25;

/// Patches of colour, so that channels, rows and columns all differ.
Image patchwork() {
  constexpr int side = 12;
  Image image{side, side};
  Random random(0);
  for (int value = 0; value < side * side * 3; ++value)
    image.rgb.push_back(static_cast<std::uint8_t>(random.below(256)));
  return image;
}

bool has_any(const Graph& graph, std::initializer_list<std::string_view> ops) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return std::ranges::count(ops, node.op) > 0; });
}

double limit_for(const Graph& graph) {
  // Near ties can fall either way, and so change whole rows.
  if (has_any(graph, {"DequantizeLinear", "DynamicQuantizeLinear", "TopK", "NonMaxSuppression", "ArgMax"}))
    return quantized_limit;
  const bool has_halves =
      std::ranges::any_of(graph.constants, [](const auto& entry) { return entry.second.dtype() == DType::float16; });
  return has_halves ? half_limit : float_limit;
}

std::vector<std::vector<float>> real_outputs(const Runnable& model, const Preprocess& preprocess) {
  const Image image = patchwork();
  const Tensors results = Session(model.graph, {.engine = model.engine}).run(model.input.feed({&image, 1}, preprocess));
  const Links links(model.graph);
  std::vector<std::vector<float>> outputs;
  for (const Value& output : model.graph.outputs) {
    std::vector<float>& values = outputs.emplace_back();
    if (results.contains(output.name)) values = results.at(output.name).floats();
    const Coding coding = edge_coding(model.graph, links, output).value_or(Coding{});
    for (float& value : values) value = (value - static_cast<float>(coding.zero)) * coding.scale;
    if (has_any(model.graph, {"TopK", "NonMaxSuppression"}))
      std::ranges::sort(values, [](float one, float other) { return std::strong_order(one, other) < 0; });
  }
  return outputs;
}

/// The larger of two measures: one is led by the large values, such as boxes, and one by the many, such as scores.
double relative_difference(const std::vector<float>& right, const std::vector<float>& given) {
  constexpr double negligible = 0.01;
  if (right.size() != given.size()) return 1;
  double error = 0;
  double size = negligible;
  double shares = 0;
  for (std::size_t index = 0; index < right.size(); ++index) {
    if (!std::isfinite(right[index])) continue;
    if (!std::isfinite(given[index])) return 1;
    const double gap = std::abs(right[index] - given[index]);
    const double larger = std::max(std::abs(right[index]), std::abs(given[index]));
    error += gap;
    size += larger;
    shares += gap / (larger + negligible) / static_cast<double>(right.size());
  }
  return std::max(error / size, shares);
}

}  // namespace

ConvertCheck check_conversion(const Runnable& source, const Runnable& converted) {
  const Preprocess preprocess{.fit = Fit::stretch, .size = source.input.size};
  const auto right = real_outputs(source, preprocess);
  const auto given = real_outputs(converted, preprocess);
  ConvertCheck check{runtime_name(source.engine), runtime_name(converted.engine), 0, limit_for(source.graph)};
  for (std::size_t index = 0; index < right.size(); ++index)
    check.difference = std::max(check.difference, relative_difference(right[index], given.at(index)));
  return check;
}

}  // namespace detquant
