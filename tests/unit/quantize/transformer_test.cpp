#include "detector/queries.hpp"
#include "metrics/distance.hpp"
#include "quantize/quantizing_fixture.hpp"

namespace detquant::fixtures {
namespace {

/// A stem, whose 576 pixels become the rows of a transformer with 64 channels.
class Transformer : public Quantizing {
 protected:
  Transformer() { tiny.graph.opset = 17; }

  std::string linear(const std::string& rows, std::int64_t channels, std::int64_t filters) {
    const float reach = 2 / std::sqrt(static_cast<float>(channels));
    const std::string product = build.add("MatMul", {rows, tiny.weights({channels, filters}, reach)});
    return build.add("Add", {tiny.weights({filters}), product});
  }

  std::string tokens() { return build.transpose(build.reshape(tiny.conv(stem, 16, 64), {1, 64, -1}), {0, 2, 1}); }

  std::string block(const std::string& rows) {
    const std::string normal = build.add("LayerNormalization", {rows, tiny.weights({64}), tiny.weights({64})});
    return build.add("Add", {rows, linear(build.add("Relu", {linear(normal, 64, 128)}), 128, 64)});
  }

  Builder& build = tiny.build;
};

TEST_F(Transformer, RunsOnIntegerKernelsThatGiveFloats) {
  const Candidate candidate = quantize(linear(block(tokens()), 64, 64));
  EXPECT_EQ(candidate.integer_layers, 4);
  EXPECT_THAT(operators_of(as_optimised(candidate.graph)), testing::Contains("QGemm").Times(3));
  EXPECT_THAT(candidate.passes, testing::Contains("fold_norm_gains"));
  EXPECT_LT(error_of(candidate), 0.03);
}

TEST_F(Transformer, IsRightForEveryTarget) {
  const std::string output = linear(block(tokens()), 64, 64);
  for (const Target id : {Target::openvino, Target::tensorrt, Target::litert, Target::qnn}) {
    target = target_for(id, {}).recipe;
    target.integer_layers = nullptr;  // OpenVINO does not load beside the sanitizers.
    const Candidate candidate = quantize(output);
    EXPECT_GE(candidate.integer_layers, 4) << target_for(id, {}).name();
    EXPECT_LT(error_of(candidate, {.optimise = false}), 0.04) << target_for(id, {}).name();
  }
}

TEST_F(Transformer, AnOutlierAfterANormGetsAScaleOfItsOwn) {
  std::vector<float> gains(64, 1);
  gains[5] = 80;
  Tensor weights = random_tensor({64, 64}, tiny.random);
  for (float& weight : weights.writable<float>().subspan(5 * std::size_t{64}, 64)) weight /= 80;
  const std::string normal = build.add("LayerNormalization", {tokens(), build.constant(Tensor::list(gains))});
  const std::string output = build.add("MatMul", {normal, build.constant(weights)});
  const double equalized = error_of(quantize(output));
  options.without = {"equalisation"};
  EXPECT_LT(equalized, error_of(quantize(output)) / 3);
}

TEST_F(Transformer, LayersAfterATopKAreFittedOnTheSameQueries) {
  target.rules.least_product = 0;
  const std::string rows = tokens();
  const Node ranking{
      "TopK", {build.reduce_max(linear(rows, 64, 8), 2, false), build.integers({400})}, {"best", "places"}};
  build.add(ranking);
  const std::string chosen = build.add("Gather", {rows, build.reshape("places", {-1})}, {{"axis", 1}});
  Candidate candidate = quantize(linear(chosen, 64, 64));
  EXPECT_EQ(candidate.integer_layers, 3);

  Tensors sample = tiny.sample(99);
  const Graph& source = detector->source;
  const Tensors right = run_once(slice(source, source.inputs, {"places", source.outputs[0].name}), sample);
  sample["places"] = right.at("places");
  take_queries_as_inputs(candidate.graph, query_choices(candidate.graph), Ranking::dropped);
  EXPECT_LT(relative_error(run_once(candidate.graph, sample).begin()->second.floats(),
                           right.at(source.outputs[0].name).floats()),
            0.03);
}

TEST_F(Transformer, SamplingPositionsAndBoxesStayInFloat) {
  target.rules.least_product = 0;
  const std::string rows = block(tokens());
  const std::string positions = build.reshape(build.add("Tanh", {linear(rows, 64, 2)}), {1, 24, 24, 2});
  const std::string features = tiny.conv(build.add("GridSample", {stem, positions}), 16, 64);
  const std::string queries = build.transpose(build.reshape(features, {1, 64, -1}), {0, 2, 1});
  const Candidate candidate = quantize(linear(build.add("Relu", {linear(queries, 64, 64)}), 64, 4));
  Names reasons;
  for (const LayerPlan& layer : candidate.plan.layers) reasons.push_back(layer.reason);
  EXPECT_THAT(reasons, testing::Contains(testing::HasSubstr("positions")).Times(1));
  EXPECT_THAT(reasons, testing::Contains(testing::HasSubstr("boxes")).Times(2));
}

TEST_F(Transformer, AFloatLayerStoresItsWeightsInBytesUnlessItIsNamed) {
  target.rules.least_product = INT64_MAX;
  const std::string output = linear(block(tokens()), 64, 64);
  const auto float_bytes = [](const Candidate& candidate) {
    std::size_t bytes = 0;
    for (const auto& [name, tensor] : candidate.graph.constants)
      bytes += tensor.dtype() == DType::float32 ? tensor.bytes().size() : 0;
    return bytes;
  };
  // Coarse integer weights make the error beside which that of the stored ones costs nothing.
  target.rules.weights = {5, true};
  const Candidate small = quantize(output);
  EXPECT_THAT(operators_of(as_optimised(small.graph)), testing::Not(testing::Contains("Cast")));
  options.keep_float = {"MatMul*"};
  const Candidate whole = quantize(output);
  EXPECT_LT(float_bytes(small), float_bytes(whole) / 5);
  EXPECT_LT(error_of(small), 1.1 * error_of(whole));
}

TEST_F(Quantizing, AReluWithAGainAndAShiftStaysInteger) {
  Builder& build = tiny.build;
  std::string features = stem;
  for (const float shift : {-0.8F, 0.5F}) {
    const std::string gained = build.add("Mul", {build.add("Relu", {tiny.conv(features, 16, 16, 3)}), build.scalar(2)});
    features = build.add("Add", {gained, build.scalar(shift)});
  }
  const std::string padded = build.add("Pad", {features, build.integers({0, 0, 0, 0, 0, 0, 1, 1})});
  const Candidate candidate = expect_faithful(build.add("MaxPool", {padded}, {{"kernel_shape", Ints{2, 2}}}));
  EXPECT_THAT(operators_of(as_optimised(candidate.graph)), testing::Contains("QuantizeLinear").Times(1));
}

}  // namespace
}  // namespace detquant::fixtures
