#include "fp16/float_nodes.hpp"

#include "passes/storage/fp16.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;

class Fp16Choice : public testing::Test {
 protected:
  /// Ends the graph with two layers, and lists what stays FP32 as "operator reason". The result must be accurate.
  Names kept_before(const std::string& tensor, const Names& patterns = {}) {
    const Graph graph = tiny.finish({build.add("Sigmoid", {tiny.conv(tiny.conv(tensor, 8, 8), 8, 4)})});
    const Shapes shapes = trace_shapes(graph, tiny.sample());
    const Samples samples{2, [&](std::size_t sample) { return tiny.sample(sample); }};
    Names kept;
    NameSet names;
    for (const auto& [node, reason] : choose_float_nodes(graph, shapes, samples, patterns, Workers())) {
      kept.push_back(node->op + " " + reason);
      names.insert(node->name);
    }
    expect_same_results(graph, with_real_rounding(narrowed_to_fp16(graph, shapes, names)), tiny.sample(7), 3e-3F);
    return kept;
  }

  std::string layer(const std::string& input, float reach) {
    return build.add("Conv", {input, tiny.weights({8, 8, 1, 1}, reach)});
  }

  TinyGraph tiny{{1, 8, 6, 6}};
  Builder& build = tiny.build;
};

TEST_F(Fp16Choice, OnlyTheDecodeOfAPlainNetworkStays) {
  EXPECT_THAT(kept_before(tiny.swish(tiny.conv("x", 8, 8, 3))), ElementsAre("Sigmoid decode"));
}

TEST_F(Fp16Choice, ALargeTensorKeepsItsMakerAndItsReaders) {
  const std::string large = layer("x", 6e4F);
  const std::string gate = build.add("Sigmoid", {build.add("Div", {large, build.scalar(6e4F)})});
  EXPECT_THAT(kept_before(layer(build.add("Mul", {large, gate}), 1e-5F)),
              ElementsAre("Conv overflow", "Div overflow", "Sigmoid overflow", "Mul overflow", "Conv overflow",
                          "Sigmoid decode"));
}

TEST_F(Fp16Choice, WeightsThatWouldVanishStay) {
  const std::string small = build.add("Relu", {layer("x", 1e-7F)});
  EXPECT_THAT(kept_before(layer(layer(small, 3e3F), 2e3F)),
              ElementsAre("Conv underflow", "Relu blur", "Conv blur", "Sigmoid decode"));
}

TEST_F(Fp16Choice, AnOffsetThatIsTakenAwayAgainStays) {
  const std::string apart = build.add("Add", {layer("x", 1), build.scalar(4096)});
  EXPECT_THAT(kept_before(build.add("Sub", {apart, build.scalar(4096)})),
              ElementsAre("Add blur", "Sub blur", "Sigmoid decode"));
}

TEST_F(Fp16Choice, ANormalisationStaysWhole) {
  const Attributes channels{{"axes", Ints{1}}};
  const std::string features = layer("x", 1);
  const std::string centred = build.add("Sub", {features, build.add("ReduceMean", {features}, channels)});
  const std::string variance = build.add("ReduceMean", {build.add("Pow", {centred, build.scalar(2)})}, channels);
  const std::string spread = build.add("Sqrt", {build.add("Add", {variance, build.scalar(1e-12F)})});
  EXPECT_THAT(
      kept_before(build.add("Relu", {build.add("Div", {centred, spread})})),
      ElementsAre("ReduceMean normalisation", "Sub normalisation", "Pow normalisation", "ReduceMean normalisation",
                  "Add normalisation", "Sqrt normalisation", "Div normalisation", "Sigmoid decode"));
}

TEST_F(Fp16Choice, ArithmeticOnSizesStays) {
  const std::string features = layer("x", 1);
  const std::string sizes = build.cast(build.add("Shape", {features}), DType::float32);
  const std::string scales = build.add("Div", {build.constant(Tensor::list<float>({1, 8, 8, 8})), sizes});
  EXPECT_THAT(kept_before(build.add("Resize", {features, "", scales})),
              ElementsAre("Cast sizes", "Div sizes", "Sigmoid decode"));
}

TEST_F(Fp16Choice, PatternsNameMore) {
  EXPECT_THAT(kept_before(build.add("Tanh", {layer("x", 1)}), {"Tanh*"}), ElementsAre("Tanh asked", "Sigmoid decode"));
}

}  // namespace
}  // namespace detquant::fixtures
