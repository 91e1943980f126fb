#include "formats/tflite/tflite.hpp"
#include "graph/permute.hpp"
#include "metrics/distance.hpp"
#include "passes/write_model.hpp"
#include "quantize/quantizing_fixture.hpp"

namespace detquant::fixtures {
namespace {

class Int16 : public Quantizing, public testing::WithParamInterface<Target> {
 protected:
  Int16() {
    target = target_for(GetParam(), {}).recipe;
    target.rules.full_integer = true;
    target.rules.activations = quint16;
  }

  /// A channel with a large constant value, which takes up most of the range and which nothing reads.
  std::string with_offset_channel() {
    std::vector<float> offsets(16);
    offsets[3] = 300;
    const std::string wide =
        tiny.swish(tiny.build.add("Add", {layer(), tiny.build.constant(Tensor({16, 1, 1}, offsets))}));
    Tensor weights = random_tensor({16, 16, 1, 1}, tiny.random);
    for (std::int64_t filter = 0; filter < 16; ++filter) weights.writable<float>()[filter * 16 + 3] = 0;
    return tiny.conv(tiny.build.add("Conv", {wide, tiny.build.constant(weights)}), 16, 16);
  }
};

TEST_P(Int16, SaveWhat8BitsLose) {
  options.without = {"equalisation"};
  const std::string output = with_offset_channel();
  const Candidate wide = quantize(output);
  EXPECT_EQ(wide.int16_layers, wide.layers);
  target.rules.activations = quint8;
  EXPECT_LT(error_of(wide), error_of(quantize(output)) / 3);
}

TEST_P(Int16, TheSearchSpendsThemWithinItsShare) {
  options.without = {"equalisation"};
  target.rules.activations.reset();
  target.rules.usual_int16_share = 0;
  const std::string output = with_offset_channel();
  const Candidate narrow = quantize(output, {.price = 1e-3});
  const Candidate mixed = quantize(output, {.price = 1e-3, .more_int16 = 0.45});
  EXPECT_EQ(narrow.int16_layers, 0);
  EXPECT_GT(mixed.int16_layers, 0);
  EXPECT_LE(mixed.int16_share, 0.45);
  EXPECT_LT(error_of(mixed), error_of(narrow) / 2);
}

TEST_P(Int16, RunOnTheTargetsRuntimeThroughEachKindOfOperator) {
  const Engine engine{GetParam() == Target::qnn ? Runtime::qnn : Runtime::litert};
  if (!is_installed(engine.runtime)) GTEST_SKIP() << "the runtime is not installed";
  Builder& build = tiny.build;
  // Half the size, which is a height at which QNN's fused swish is wrong.
  const std::string small = tiny.swish(layer(3, {{"strides", Ints{2, 2}}}));
  const std::string many = tiny.conv(small, 16, 288);
  const std::string hard = build.add("Mul", {many, build.add("HardSigmoid", {many})});
  const std::string rectified = build.add("Relu", {tiny.conv(hard, 288, 16)});
  const std::string gate = build.add("HardSigmoid", {tiny.conv(build.add("GlobalAveragePool", {rectified}), 16, 16)});
  const std::string sum = build.add("Add", {build.add("Mul", {rectified, gate}), small});
  const std::string pooled = build.add("AveragePool", {build.concat({sum, small}, 1)},
                                       {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  const Candidate candidate = quantize(tiny.conv(pooled, 32, 16));
  EXPECT_LT(error_of(candidate), 0.02);

  Graph graph = candidate.graph;
  const std::vector<float> right = run_once(graph, tiny.sample(99)).begin()->second.floats();
  SessionOptions session{.engine = engine};
  Tensors inputs = tiny.sample(99);
  if (engine.runtime == Runtime::litert) {
    session.engine.file = std::make_shared<const std::string>(convert_to_tflite(graph, inputs, warnings));
    EXPECT_THAT(warnings, testing::IsEmpty());
    graph = read_tflite(*session.engine.file, "file");
    inputs.at("x") = permuted(inputs.at("x"), {0, 2, 3, 1});
    EXPECT_LT(relative_error(run_once(graph, inputs).begin()->second.floats(), right), 0.005);
  }
  EXPECT_LT(relative_error(Session(graph, session).run(inputs).begin()->second.floats(), right), 0.01);
}

INSTANTIATE_TEST_SUITE_P(Targets, Int16, testing::Values(Target::qnn, Target::litert));

}  // namespace
}  // namespace detquant::fixtures
