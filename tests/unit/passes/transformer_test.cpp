#include "passes/passes.hpp"
#include "passes/speed/speed.hpp"
#include "passes/storage/storage.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

Names operators_after(TinyGraph& tiny, const Names& outputs, const Pass& pass) {
  const Graph before = tiny.finish(outputs);
  Graph after = before;
  run_passes(after, {pass}, tiny.sample());
  expect_same_results(before, after, tiny.sample());
  return operators_of(after);
}

TEST(SpellGridSample, IsRightInsideAndOutsideTheMap) {
  for (const char* padding : {"zeros", "border"}) {
    for (const std::int64_t align_corners : {0, 1}) {
      TinyGraph tiny({2, 3, 5, 7}, 17);
      const std::string output =
          tiny.build.add("GridSample", {"x", tiny.weights({2, 20, 4, 2}, 1.8F)},
                         {{"padding_mode", std::string(padding)}, {"align_corners", align_corners}});
      EXPECT_THAT(operators_after(tiny, {output}, spell_grid_sample), testing::Not(testing::Contains("GridSample")));
    }
  }
}

TEST(SpellLayerNorm, TakesAnyAxisAndOpset) {
  for (const std::int64_t opset : {17, 18}) {
    TinyGraph tiny({2, 5, 8}, opset);
    const Names outputs{
        tiny.build.add("LayerNormalization", {"x", tiny.weights({8}), tiny.weights({8})}),
        tiny.build.add("LayerNormalization", {"x", tiny.weights({5, 8})}, {{"axis", 1}, {"epsilon", 0.1F}})};
    EXPECT_THAT(operators_after(tiny, outputs, spell_layer_norm),
                testing::Not(testing::Contains("LayerNormalization")));
  }
}

TEST(FoldNormGains, LeavesANormThatOthersRead) {
  TinyGraph tiny({2, 5, 8}, 17);
  const auto norm = [&] { return tiny.build.add("LayerNormalization", {"x", tiny.weights({8}), tiny.weights({8})}); };
  const std::string shared = norm();
  const Names outputs{tiny.build.add("Mul", {norm(), tiny.weights({8})}),
                      tiny.build.add("Mul", {shared, tiny.weights({8})}), shared};
  EXPECT_THAT(operators_after(tiny, outputs, fold_norm_gains), testing::Contains("Mul").Times(1));
}

TEST(FoldReluAffine, FoldsOnlyAPositiveGain) {
  for (const float gain : {1.7F, -1.7F}) {
    TinyGraph tiny({1, 3, 6, 6});
    Builder& build = tiny.build;
    const std::string product = build.add("Mul", {build.scalar(gain), build.add("Relu", {tiny.conv("x", 3, 8, 3)})});
    const Names wanted = gain > 0 ? Names{"Conv", "Clip"} : Names{"Conv", "Relu", "Mul", "Add"};
    EXPECT_EQ(operators_after(tiny, {build.add("Add", {product, build.scalar(-0.6F)})}, fold_relu_affine), wanted);
  }
}

TEST(WidenConv1d, KeepsStridePaddingAndDilation) {
  TinyGraph tiny({2, 4, 19});
  const Attributes attributes{{"strides", Ints{2}}, {"pads", Ints{1, 2}}, {"dilations", Ints{3}}, {"group", 2}};
  const std::string conv = tiny.build.add("Conv", {"x", tiny.weights({6, 2, 3}), tiny.weights({6})}, attributes);
  EXPECT_THAT(operators_after(tiny, {tiny.build.add("Relu", {conv})}, widen_conv1d),
              testing::ElementsAre("Unsqueeze", "Conv", "Relu", "Squeeze"));
}

}  // namespace
}  // namespace detquant::fixtures
