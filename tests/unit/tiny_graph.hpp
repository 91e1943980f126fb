#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "core/random.hpp"
#include "graph/edit.hpp"
#include "runtime/trace.hpp"

namespace detquant::fixtures {

inline Tensor random_tensor(const Shape& shape, Random& random, float reach = 1) {
  Tensor tensor(DType::float32, shape);
  for (float& value : tensor.writable<float>()) value = reach * static_cast<float>(2 * random.unit() - 1);
  return tensor;
}

/// Builds a graph with one input, "x", and seeded weights.
class TinyGraph {
 public:
  explicit TinyGraph(Shape input, std::int64_t opset = 13)
      : graph{.inputs = {declare("x", DType::float32, input)}, .opset = opset, .label = "tiny.onnx"},
        build(graph),
        input_(std::move(input)) {}

  std::string weights(const Shape& shape, float reach = 1) {
    return build.constant(random_tensor(shape, random, reach));
  }

  std::string conv(const std::string& input, std::int64_t channels, std::int64_t filters, std::int64_t kernel = 1,
                   Attributes attributes = {}) {
    attributes.emplace("pads", Ints(4, kernel / 2));
    if (attributes.contains("auto_pad")) attributes.erase("pads");
    const std::int64_t reads = channels / Node{.attributes = attributes}.integer("group", 1);
    const float reach = 2 / std::sqrt(static_cast<float>(reads * kernel * kernel));
    return build.add("Conv", {input, weights({filters, reads, kernel, kernel}, reach), weights({filters}, 0.5F)},
                     attributes);
  }

  std::string swish(const std::string& input) { return build.add("Mul", {input, build.add("Sigmoid", {input})}); }

  Names split(const std::string& input, std::int64_t axis, const Ints& sizes) {
    Node node{"Split", {input, build.integers(sizes)}, {}, {{"axis", axis}}};
    while (node.outputs.size() < sizes.size()) node.outputs.push_back(build.fresh("part"));
    build.add(node);
    return node.outputs;
  }

  /// Declares the outputs with the types and shapes that they turn out to have.
  Graph finish(const Names& outputs) {
    for (const std::string& name : outputs) graph.outputs.push_back({name});
    build.finish();
    const Tensors results = run_once(graph, sample());
    for (Value& output : graph.outputs)
      output = declare(output.name, results.at(output.name).dtype(), results.at(output.name).shape());
    return graph;
  }

  Tensors sample(std::uint64_t seed = 0) const {
    Random source(seed);
    return {{"x", random_tensor(input_, source)}};
  }

  Graph graph;
  Builder build;
  Random random{1};

 private:
  Shape input_;
};

inline Names operators_of(const Graph& graph) {
  Names operators;
  for (const Node& node : graph.nodes) operators.push_back(node.op);
  return operators;
}

inline void expect_same_results(const Graph& before, const Graph& after, const Tensors& sample,
                                float tolerance = 1e-4F) {
  const Tensors results = run_once(after, sample);
  ASSERT_EQ(after.output_names(), before.output_names());
  for (const auto& [name, tensor] : run_once(before, sample)) {
    EXPECT_EQ(results.at(name).shape(), tensor.shape());
    EXPECT_THAT(results.at(name).floats(), testing::Pointwise(testing::FloatNear(tolerance), tensor.floats())) << name;
  }
}

}  // namespace detquant::fixtures
