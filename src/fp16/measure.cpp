// The figures are reduced inside the graph, so that no run has to hand over its tensors.
#include "fp16/measure.hpp"

#include <cmath>

#include "graph/edit.hpp"
#include "passes/storage/fp16.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// A relative error is the same on nearly any image, unlike a peak.
constexpr std::size_t most_error_samples = 4;

bool has_floats(const Shapes& shapes, const std::string& tensor) {
  const auto found = shapes.find(tensor);
  return found != shapes.end() && found->second.dtype == DType::float32 && element_count(found->second.shape) > 0;
}

/// Runs the graph for the numbers that `builder` has added to it. Returns them for each sample.
std::vector<Tensors> run_meters(Graph& graph, Builder& builder, const Names& meters, const Samples& samples,
                                const Workers& workers) {
  if (meters.empty()) return {};
  graph.outputs.clear();
  for (const std::string& meter : meters) graph.outputs.push_back({meter});
  builder.finish();
  const Session session(graph);
  std::vector<Tensors> readings(samples.count);
  workers.for_each("Measuring", samples.count, [&](std::size_t sample) {
    // Copies, since an output pins the runtime's memory.
    for (const auto& [name, tensor] : session.run(samples.load(sample)))
      readings[sample][name] = Tensor::scalar(tensor.floats().front());
  });
  return readings;
}

double relative_error(double squared_error, double energy) {
  return squared_error == 0 ? 0 : std::sqrt(squared_error / energy);
}

}  // namespace

TensorFigures measure_peaks(const Graph& graph, const Shapes& shapes, const std::vector<const Node*>& nodes,
                            const Samples& samples, const Workers& workers) {
  NameSet tensors;
  for (const Node* node : nodes) {
    tensors.insert(node->inputs.begin(), node->inputs.end());
    tensors.insert(node->outputs.begin(), node->outputs.end());
  }
  std::erase_if(tensors, [&](const std::string& name) { return graph.constant(name) || !has_floats(shapes, name); });
  Graph metered = graph;
  Builder builder(metered);
  Names meters;
  for (const std::string& tensor : tensors) meters.push_back(builder.add("ReduceMax", {builder.add("Abs", {tensor})}));
  TensorFigures peaks;
  for (const Tensors& readings : run_meters(metered, builder, meters, samples, workers)) {
    for (auto meter = meters.begin(); const std::string& tensor : tensors)
      peaks[tensor] = std::max<double>(peaks[tensor], readings.at(*meter++).floats().front());
  }
  return peaks;
}

TensorFigures measure_fp16_errors(const Graph& graph, const Shapes& shapes, const std::vector<const Node*>& nodes,
                                  const Samples& samples, const Workers& workers) {
  Graph metered = graph;
  Builder builder(metered);
  const auto through_fp16 = [&](const std::string& tensor) {
    return builder.cast(builder.cast(tensor, DType::float16), DType::float32);
  };
  const auto rounded = [&](const std::string& tensor) {
    return has_floats(shapes, tensor) ? through_fp16(tensor) : tensor;
  };
  Names outputs;
  Names meters;  // For each output its squared error, then its energy.
  for (const Node* node : nodes) {
    if (node->outputs.size() != 1 || !has_floats(shapes, node->output())) continue;
    Names operands(node->inputs.size());
    std::ranges::transform(node->inputs, operands.begin(), rounded);
    const std::string result = builder.add(node->op, operands, node->attributes);
    const std::string error = builder.add("Sub", {through_fp16(result), node->output()});
    outputs.push_back(node->output());
    meters.push_back(builder.add("ReduceSumSquare", {error}));
    meters.push_back(builder.add("ReduceSumSquare", {node->output()}));
  }
  std::vector<double> sums(meters.size());
  const Samples few{std::min(samples.count, most_error_samples), samples.load};
  for (const Tensors& readings : run_meters(metered, builder, meters, few, workers)) {
    for (std::size_t meter = 0; meter < meters.size(); ++meter) sums[meter] += readings.at(meters[meter]).floats()[0];
  }
  TensorFigures errors;
  for (std::size_t index = 0; index < outputs.size(); ++index)
    errors[outputs[index]] = relative_error(sums[2 * index], sums[2 * index + 1]);
  return errors;
}

double fp16_error(const Tensor& constant) {
  const std::vector<float> rounded = to_fp16(constant).floats();
  double squared_error = 0;
  double energy = 0;
  for (auto fp16 = rounded.begin(); const double value : constant.values<float>()) {
    squared_error += std::pow(*fp16++ - value, 2);
    energy += value * value;
  }
  return relative_error(squared_error, energy);
}

}  // namespace detquant
