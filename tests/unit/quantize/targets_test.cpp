#include "quantizing_fixture.hpp"
#include "targets/tensorrt/rules.hpp"

namespace detquant::fixtures {
namespace {

class Targets : public Quantizing {
 protected:
  /// A residual, each kind of activation, tensors of different sizes joined, pooling, and squeeze-and-excite.
  std::string mixed_body() {
    const std::string skip = tiny.swish(layer());
    const std::string sum = tiny.build.add("Add", {skip, tiny.swish(tiny.conv(skip, 16, 16, 3))});
    const std::string hard = layer();
    const std::string joined = tiny.build.concat(
        {sum, tiny.build.add("Mul", {hard, tiny.build.add("HardSigmoid", {hard})}), tiny.build.add("Relu", {layer()}),
         tiny.build.add("Clip", {layer(), tiny.build.scalar(0), tiny.build.scalar(0.5F)})},
        1);
    const std::string pooled = tiny.build.add("MaxPool", {joined}, {{"kernel_shape", Ints{2, 2}}});
    const std::string features = tiny.build.add("LeakyRelu", {tiny.conv(pooled, 64, 16)});
    const std::string gate =
        tiny.build.add("HardSigmoid", {tiny.conv(tiny.build.add("GlobalAveragePool", {features}), 16, 16)});
    return tiny.conv(tiny.build.add("Mul", {features, gate}), 16, 16);
  }
};

TEST_F(Targets, OpenVinoHasNoQBeforeAnActivationAndOneDqForEachQ) {
  target = target_for(Target::openvino, {}).recipe;
  target.integer_layers = nullptr;
  const Candidate candidate = quantize(mixed_body());
  EXPECT_LT(error_of(candidate), 0.04);
  const Links links(candidate.graph);
  for (const Node& node : candidate.graph.nodes) {
    if (node.is_any({"Sigmoid", "Relu", "LeakyRelu"})) {
      EXPECT_EQ(links.producer(node.inputs[0])->op, "Conv") << node.name;
    } else if (node.is("QuantizeLinear")) {
      EXPECT_NE(links.sole_reader(node.output()), nullptr) << node.output();
    }
  }
}

TEST_F(Targets, FusedActivationsHaveAScaleForEachChannel) {
  target = target_for(Target::openvino, {}).recipe;
  target.integer_layers = nullptr;
  const std::string output = uneven([&](const std::string& input) { return tiny.swish(input); });
  const double equalised = error_of(quantize(output));
  options.without = {"equalisation"};
  EXPECT_LT(equalised, error_of(quantize(output)) / 4);
}

TEST_F(Targets, TensorRtsRulesAreKept) {
  target = target_for(Target::tensorrt, {}).recipe;
  const Candidate candidate = quantize(mixed_body());
  EXPECT_LT(error_of(candidate), 0.04);
  EXPECT_THAT(broken_tensorrt_rules(candidate.graph, TensorRtVersion::v8_6), testing::IsEmpty());
  EXPECT_GT(candidate.clipping.at(stem), 1);
}

TEST_F(Targets, LiteRtJoinsTensorsOfOneScale) {
  target = target_for(Target::litert, {}).recipe;
  const Candidate candidate = quantize(mixed_body());
  EXPECT_LT(error_of(candidate, {.optimise = false}), 0.04);
  const Graph& graph = candidate.graph;
  const Links links(graph);
  const Node& concat = *std::ranges::find(graph.nodes, "Concat", &Node::op);
  for (const std::string& input : concat.inputs)
    EXPECT_EQ(qparams_of(graph, *links.producer(input)), qparams_of(graph, *links.sole_reader(concat.output())));
}

TEST_F(Targets, FullIntegerPutsAttentionAndAllElseBetweenDqAndQ) {
  target = *target_for(Target::ort, {}).accelerator_recipe;
  target.rules.full_integer = true;
  target.rules.inputs["x"] = QParams{1.F / 127, 128};
  const std::string rows = tiny.build.reshape(mixed_body(), {1, 16, 529});
  const std::string products = tiny.build.add("MatMul", {rows, tiny.build.transpose(rows, {0, 2, 1})});
  const std::string shares = tiny.build.add("Softmax", {tiny.build.add("Div", {products, tiny.build.scalar(500)})});
  const std::string attended = tiny.build.reshape(tiny.build.add("MatMul", {shares, rows}), {1, 16, 23, 23});
  const Candidate candidate = quantize(tiny.conv(attended, 16, 16));
  EXPECT_EQ(candidate.integer_layers, candidate.layers);
  EXPECT_LT(error_of(candidate), 0.06);
  const Links links(candidate.graph);
  for (const Node& node : candidate.graph.nodes) {
    if (is_qdq(node) || node.is_any({"Relu", "Clip"})) continue;
    EXPECT_TRUE(links.producer(node.inputs[0])->is("DequantizeLinear")) << node.name;
    EXPECT_TRUE(links.sole_reader(node.output())->is_any({"QuantizeLinear", "Relu", "Clip"})) << node.name;
  }
}

TEST_F(Targets, FullIntegerNamesAnOperatorWithNoIntegerForm) {
  target = *target_for(Target::ort, {}).accelerator_recipe;
  target.rules.full_integer = true;
  const std::string output = tiny.conv(tiny.build.add("Erf", {layer()}), 16, 16);
  EXPECT_THAT(refusal_of([&] { quantize(output); }), testing::HasSubstr("is a Erf, which has no integer form"));
}

TEST_F(Targets, EqualisationMakesUpForOneWeightScale) {
  target = *target_for(Target::ort, {}).accelerator_recipe;
  target.rules.per_tensor = true;
  const std::string output = uneven([&](const std::string& input) { return tiny.build.add("Relu", {input}); });
  const Candidate candidate = quantize(output);
  for (const Node& node : candidate.graph.nodes) {
    if (!is_qdq(node)) continue;
    EXPECT_TRUE(qparams_of(candidate.graph, node).has_value()) << node.inputs[0];
  }
  EXPECT_LT(error_of(candidate), 0.04);
  options.without = {"equalisation"};
  EXPECT_LT(error_of(candidate), error_of(quantize(output)) / 4);
}

TEST_F(Targets, GatesAreExactWithOneWeightScale) {
  target = *target_for(Target::ort, {}).accelerator_recipe;
  target.rules.per_tensor = true;
  expect_gates_to_cure(uneven([&](const std::string& input) { return tiny.swish(input); }));
}

}  // namespace
}  // namespace detquant::fixtures
