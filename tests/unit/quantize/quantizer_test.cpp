#include "quantizing_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::HasSubstr;

TEST_F(Quantizing, ResidualsWithSwish) {
  expect_faithful(tiny.build.add("Add", {tiny.swish(layer(3)), tiny.swish(layer())}));
}

TEST_F(Quantizing, HardSwish) {
  const std::string features = layer();
  expect_faithful(tiny.build.add("Mul", {features, tiny.build.add("HardSigmoid", {features})}));
}

TEST_F(Quantizing, StridedGroupedAndDilatedConvolutions) {
  const std::string grouped =
      tiny.conv(layer(3, {{"strides", Ints{2, 1}}, {"auto_pad", "SAME_UPPER"}}), 16, 16, 3, {{"group", 2}});
  expect_faithful(tiny.conv(grouped, 16, 16, 3, {{"group", 16}, {"dilations", Ints{2, 2}}}));
}

TEST_F(Quantizing, AReluJoinedWithSignedValuesStillClips) {
  const std::string capped = tiny.build.add("Clip", {layer(), tiny.build.scalar(0), tiny.build.scalar(0.5F)});
  const std::string joined = tiny.build.concat({tiny.build.add("Relu", {layer()}), layer(), capped}, 1);
  expect_faithful(tiny.conv(tiny.build.add("LeakyRelu", {joined}), 48, 16, 3));
}

TEST_F(Quantizing, JoinedTensorsKeepTheirOwnScalesThroughPoolingAndResizing) {
  const std::string small = tiny.build.add("Mul", {layer(), tiny.build.scalar(0.2F)});
  const std::string pooled = tiny.build.add("MaxPool", {tiny.build.concat({small, tiny.swish(layer())}, 1)},
                                            {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  const std::string resized =
      tiny.build.add("Resize", {pooled, "", tiny.build.constant(Tensor::list<float>({1, 1, 2, 2}))});
  const Candidate candidate = expect_faithful(tiny.split(resized, 1, {8, 16, 8})[1]);
  EXPECT_EQ(std::ranges::count(operators_of(candidate.graph), "Resize"), 0);
}

TEST_F(Quantizing, SqueezeAndExcite) {
  const std::string features = layer();
  const std::string gate =
      tiny.build.add("Sigmoid", {tiny.conv(tiny.build.add("GlobalAveragePool", {features}), 16, 16)});
  expect_faithful(tiny.build.add("Mul", {gate, features}), 16, 2);
}

TEST_F(Quantizing, AFloatOperatorBetweenIntegerOnes) {
  const std::vector<Node> nodes{{"AveragePool", {}, {}, {{"kernel_shape", Ints{1, 1}}}},
                                {"Tanh"},
                                {"Sigmoid"},
                                {"Transpose", {}, {}, {{"perm", Ints{0, 1, 3, 2}}}}};
  Names branches;
  for (const Node& node : nodes)
    branches.push_back(tiny.conv(tiny.build.add(node.op, {layer()}, node.attributes), 16, 16));
  expect_faithful(tiny.build.concat(branches, 1), 64);
}

TEST_F(Quantizing, AFloatConvolutionBetweenIntegerOnesStaysFloat) {
  const std::string middle = tiny.conv(layer(), 16, 16);
  options.keep_float = {middle};
  const Candidate candidate = expect_faithful(tiny.build.add("Relu", {middle}), 16, 2);
  EXPECT_EQ(target.integer_layers(candidate.graph, tiny.sample()).size(), 2);
}

TEST_F(Quantizing, EqualisationSavesUnevenChannels) {
  const std::string output = uneven([&](const std::string& input) { return tiny.build.add("Relu", {input}); });
  const double equalised = error_of(quantize(output));
  options.without = {"equalisation"};
  EXPECT_LT(equalised, error_of(quantize(output)) / 4);
}

TEST_F(Quantizing, AGateSavesUnevenChannelsThroughSwish) {
  expect_gates_to_cure(uneven([&](const std::string& input) { return tiny.swish(input); }));
}

TEST_F(Quantizing, AGateSavesUnevenChannelsThroughHardSwish) {
  expect_gates_to_cure(uneven([&](const std::string& input) {
    return tiny.build.add("Mul", {input, tiny.build.add("HardSigmoid", {input})});
  }));
}

TEST_F(Quantizing, TheWorstLayerIsNamedFirst) {
  std::string culprit;
  const std::string output =
      tiny.conv(uneven([&](const std::string& input) { return tiny.swish(culprit = input); }), 16, 16);
  const LayerCost worst = quantize(output).worst_layers.front();
  EXPECT_EQ(worst.layer, culprit);
  EXPECT_GT(worst.share, 0.8);
}

TEST_F(Quantizing, TheFitBeatsPlainRounding) {
  const std::string output = tiny.conv(tiny.swish(tiny.conv(tiny.swish(layer(3)), 16, 64, 3)), 64, 16, 3);
  const double fitted = error_of(quantize(output));
  options.without = {"refit", "feedback"};
  EXPECT_LT(fitted, 0.9 * error_of(quantize(output)));
}

/// Each kind of linear layer, between two convolutions.
class LinearLayers : public Quantizing, public testing::WithParamInterface<std::string> {
 protected:
  std::string layer_under_test() {
    Builder& build = tiny.build;
    if (GetParam() == "ConvTranspose") {
      return build.add("ConvTranspose", {layer(), tiny.weights({16, 24, 3, 3}, 0.3F), tiny.weights({24})},
                       {{"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 0, 0}}});
    }
    const std::string pixels = build.transpose(layer(), {0, 2, 3, 1});
    const std::string rows = build.reshape(pixels, {-1, 16});
    const std::string product = GetParam() == "MatMul" ? build.add("MatMul", {pixels, tiny.weights({16, 24})})
                                : GetParam() == "Gemm"
                                    ? build.add("Gemm", {rows, tiny.weights({16, 24}), tiny.weights({24})})
                                    : build.add("Gemm", {rows, tiny.weights({24, 16})}, {{"transB", 1}});
    return build.transpose(build.reshape(build.add("Relu", {product}), {1, 24, 24, 24}), {0, 3, 1, 2});
  }
};

TEST_P(LinearLayers, AreFittedLikeConvolutions) {
  const std::string output = tiny.conv(layer_under_test(), 24, 16);
  for (const Target id : {Target::ort, Target::tensorrt}) {
    target = target_for(id, {}).recipe;
    target.rules.least_product = 0;
    target.rules.float_ops = {};
    target.integer_layers = nullptr;
    options.without = {};
    const Candidate fitted = quantize(output);
    EXPECT_EQ(fitted.integer_layers, 3);
    EXPECT_LT(error_of(fitted, {.optimise = false}), 0.03);

    // With coarse weights, their rounding is most of the error, and a fit to the wrong inputs would add to it.
    target.rules.weights = {4, true};
    const double with_gptq = error_of(quantize(output), {.optimise = false});
    options.without = {"refit", "feedback"};
    EXPECT_LT(with_gptq, 0.8 * error_of(quantize(output), {.optimise = false}));
  }
}

INSTANTIATE_TEST_SUITE_P(Quantizing, LinearLayers,
                         testing::Values("ConvTranspose", "MatMul", "Gemm", "TransposedGemm"));

TEST_F(Quantizing, WeightsKeepToTheBitsOfTheirType) {
  target.rules.weights = {4, true};
  const Shape shape{16, 16, 3, 3};
  const Tensors constants = quantize(layer(3)).graph.constants;
  const auto weights = std::ranges::find(constants, shape, [](const auto& entry) { return entry.second.shape(); });
  const auto [low, high] = std::ranges::minmax(weights->second.values<std::int8_t>());
  EXPECT_EQ(std::pair(int{low}, int{high}), std::pair(-7, 7));
}

TEST_F(Quantizing, AnOperatorWithoutAGradientIsNamed) {
  const Candidate candidate = quantize(tiny.conv(tiny.build.add("Atan", {layer()}), 16, 16));
  EXPECT_THAT(candidate.warnings, testing::ElementsAre(HasSubstr("no gradient for its Atan")));
}

TEST_F(Quantizing, NoPairOfWeightsCanSaturate) {
  const Shape shape{16, 16, 3, 3};
  const std::string output = tiny.build.add("Conv", {stem, tiny.build.add("Abs", {tiny.weights(shape)})});
  for (const Effort effort : {Effort::quick, Effort::normal}) {
    options.effort = effort;
    const Tensors constants = quantize(output).graph.constants;
    const auto weights = std::ranges::find(constants, shape, [](const auto& entry) {
                           return entry.second.shape();
                         })->second.values<std::int8_t>();
    int largest = 0;
    for (std::size_t at = 0; at < weights.size(); ++at)
      largest = std::max(largest, at / 9 % 2 == 0 ? weights[at] + weights[at + 9] : 0);
    EXPECT_EQ(largest, 128);
  }
}

TEST_F(Quantizing, AFilterOfZerosAndATinyOneWithALargeBias) {
  Tensor weights = random_tensor({16, 16, 1, 1}, tiny.random);
  for (std::size_t at = 0; at < 32; ++at) weights.writable<float>()[at] *= at < 16 ? 0 : 1e-12F;
  std::vector<float> bias(16);
  bias[1] = 5;
  const Candidate candidate = expect_faithful(
      tiny.build.add("Conv", {stem, tiny.build.constant(weights), tiny.build.constant(Tensor::list(bias))}));
  for (const Node& node : candidate.graph.nodes) {
    if (!node.is("DequantizeLinear")) continue;
    for (const float scale : candidate.graph.constants.at(node.inputs[1]).floats()) EXPECT_TRUE(std::isnormal(scale));
  }
}

TEST_F(Quantizing, RefusesWeightsThatAreNotFiniteAndPatternsThatMatchNothing) {
  const std::string output = layer();
  options.keep_float = {"nothing*"};
  EXPECT_THAT(refusal_of([&] { quantize(output); }), HasSubstr("tiny.onnx: --keep-float 'nothing*' matches no layer"));
  auto& [name, tensor] = *detector->source.constants.begin();
  tensor.writable<float>()[0] = NAN;
  EXPECT_THAT(refusal_of([&] { quantize(output); }), HasSubstr("the weight tensor '" + name + "' holds NaN"));
}

}  // namespace
}  // namespace detquant::fixtures
