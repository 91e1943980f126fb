#include "passes/storage/fp16.hpp"

#include "formats/onnx/onnx.hpp"
#include "runtime/session.hpp"
#include "tiny_graph.hpp"

namespace detquant {
namespace {

using testing::ElementsAre;

constexpr float endless = std::numeric_limits<float>::infinity();

TEST(Halves, RoundToEvenAndOverflow) {
  EXPECT_THAT(to_fp16(Tensor::list<float>({2049, 2051, 65519, 65520, -1e9F, 2e-8F, 6e-8F})).floats(),
              ElementsAre(2048, 2052, 65504, endless, -endless, 0, 0x1p-24F));
}

TEST(Halves, TheOptimiserKeepsRealRounding) {
  fixtures::TinyGraph tiny({1, 1, 1, 3});
  const auto scale = [&](const std::string& input, float gain) {
    return tiny.build.add("Conv", {input, tiny.build.constant(Tensor({1, 1, 1, 1}, std::vector{gain}))});
  };
  const std::string large = tiny.build.add("Add", {scale("x", 1024), tiny.build.scalar(1)});
  const Graph graph = tiny.finish({scale(large, 1.F / 1024)});
  const Tensors inputs{{"x", Tensor({1, 1, 1, 3}, std::vector{1.F, 2.F, 100.F})}};
  const Graph rounded = with_real_rounding(naive_fp16(graph, trace_shapes(graph, inputs)));
  EXPECT_THAT(Session(rounded).run(inputs).at(graph.outputs[0].name).floats(), ElementsAre(1025.F / 1024, 2, endless));
  EXPECT_THAT(trace_values(rounded, inputs).at(large).floats(), ElementsAre(1025, 2048, endless));
  EXPECT_EQ(write_onnx(with_real_rounding(graph)), write_onnx(graph));
}

TEST(Halves, OperandsThatMustBeFloatsStaySo) {
  fixtures::TinyGraph tiny({1, 3, 4, 4});
  Builder& build = tiny.build;
  const std::string features = tiny.conv("x", 3, 4);
  const std::string large = build.add("Resize", {features, "", build.constant(Tensor::list<float>({1, 1, 2, 2}))});
  const std::string zeros = build.add("ConstantOfShape", {build.add("Shape", {large})});
  const std::string sum = build.add("Sum", {large, zeros, build.cast(build.integers({1}), DType::float32)});
  const std::string scores = build.reshape(build.slice(features, 1, 0, 1), {1, 1, 16});
  const std::string chosen = build.add("NonMaxSuppression", {build.reshape(features, {1, 16, 4}), scores});
  const Graph graph = tiny.finish({sum, features, chosen});
  const Graph halves = naive_fp16(graph, trace_shapes(graph, tiny.sample()));
  EXPECT_TRUE(conforms(halves));
  EXPECT_EQ(infer_types(halves).at(large), DType::float16);
  EXPECT_EQ(halves.constants.at(graph.nodes[0].inputs[1]).dtype(), DType::float16);
  fixtures::expect_same_results(graph, halves, tiny.sample(), 5e-3F);
  fixtures::expect_same_results(graph, with_real_rounding(halves), tiny.sample(), 5e-3F);
}

}  // namespace
}  // namespace detquant
