#include "passes/speed/speed.hpp"

#include "passes/normalise/normalise.hpp"
#include "passes/passes.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;

Graph rewritten_alike(TinyGraph& tiny, const Names& outputs, const Passes& rewrites) {
  const Graph before = tiny.finish(outputs);
  Graph after = before;
  run_passes(after, rewrites, tiny.sample());
  expect_same_results(before, after, tiny.sample());
  return after;
}

std::string shuffled(TinyGraph& tiny, const std::string& tensor, const Shape& shape) {
  Builder& build = tiny.build;
  return build.reshape(build.transpose(build.reshape(tensor, {shape[0], 2, -1, shape[2], shape[3]}), {0, 2, 1, 3, 4}),
                       shape);
}

Ints filter_counts(const Graph& graph) {
  Ints counts;
  for (const Node& node : graph.nodes) {
    if (node.is("Conv")) counts.push_back(graph.constants.at(node.inputs[1]).shape()[0]);
  }
  return counts;
}

TEST(FoldFocus, StridedSlicesBecomeOneConvolution) {
  TinyGraph tiny({2, 3, 8, 12});
  Builder& build = tiny.build;
  Names parts;
  for (const Ints& start : {Ints{0, 0}, Ints{1, 0}, Ints{0, 1}, Ints{1, 1}}) {
    parts.push_back(build.add("Slice", {"x", build.integers(start), build.integers({99, 99}), build.integers({2, 3}),
                                        build.integers({2, 2})}));
  }
  EXPECT_THAT(operators_of(rewritten_alike(tiny, {tiny.conv(build.concat(parts, 1), 12, 5, 3)}, {fold_focus})),
              ElementsAre("Conv"));
}

TEST(FoldFocus, LeavesAPlainReshapeOfThatShapeAlone) {
  TinyGraph tiny({1, 3, 8, 8});
  const std::string output = tiny.conv(tiny.build.reshape("x", {1, 12, 4, 4}), 12, 5, 3);
  EXPECT_THAT(operators_of(rewritten_alike(tiny, {output}, {fold_focus})), ElementsAre("Reshape", "Conv"));
}

TEST(GatherShuffles, AShuffleAndItsSplitBecomeGathers) {
  TinyGraph tiny({2, 8, 3, 5});
  const Names halves = tiny.split(shuffled(tiny, "x", {2, 8, 3, 5}), 1, {4, 4});
  EXPECT_THAT(operators_of(rewritten_alike(tiny, halves, {gather_shuffles})), ElementsAre("Gather", "Gather"));
}

TEST(GatherShuffles, LeavesATransposeOfPixelsAlone) {
  TinyGraph tiny({1, 2, 4, 4});
  EXPECT_THAT(operators_of(rewritten_alike(tiny, {tiny.build.transpose("x", {0, 1, 3, 2})}, {gather_shuffles})),
              ElementsAre("Transpose"));
}

TEST(SplitConvolutions, EachPartGetsItsOwnFilters) {
  TinyGraph tiny({1, 4, 5, 5});
  const Graph graph =
      rewritten_alike(tiny, tiny.split(tiny.swish(tiny.conv("x", 4, 7, 3)), 1, {2, 5}), {split_convolutions});
  EXPECT_THAT(operators_of(graph), ElementsAre("Conv", "Sigmoid", "Mul", "Conv", "Sigmoid", "Mul"));
  EXPECT_THAT(filter_counts(graph), ElementsAre(2, 5));
}

TEST(PadChannels, AShuffleUnitGrowsWithNoCopyAdded) {
  TinyGraph tiny({1, 28, 4, 4});
  const Names halves = tiny.split(shuffled(tiny, "x", {1, 28, 4, 4}), 1, {14, 14});
  const std::string inner = tiny.conv(tiny.swish(tiny.conv(halves[1], 14, 14)), 14, 14, 3, {{"group", 14}});
  const std::string joined = tiny.build.concat({halves[0], tiny.conv(inner, 14, 14)}, 1);
  const Graph graph =
      rewritten_alike(tiny, {shuffled(tiny, joined, {1, 28, 4, 4})}, {gather_shuffles, pad_channels, merge_gathers});
  EXPECT_THAT(filter_counts(graph), ElementsAre(16, 16, 16));
  EXPECT_EQ(std::ranges::count(operators_of(graph), "Gather"), 3);
}

TEST(PadChannels, AHeadGrowsButAnOutputKeepsItsWidth) {
  TinyGraph tiny({1, 8, 2, 2});
  const std::string head = tiny.build.reshape(tiny.conv("x", 8, 15), {1, 3, 5, 4});
  EXPECT_THAT(filter_counts(rewritten_alike(tiny, {head, tiny.conv("x", 8, 15)}, {pad_channels})), ElementsAre(16, 15));
}

TEST(UnrollSoftmax, LeavesOnlyATransposeOfWholeRows) {
  TinyGraph tiny({1, 4, 6, 70});
  Builder& build = tiny.build;
  const std::string last_axis = build.add("Softmax", {build.transpose("x", {0, 3, 1, 2})});
  const Graph graph = rewritten_alike(tiny,
                                      {build.transpose(last_axis, {0, 3, 2, 1}),
                                       build.add("Softmax", {"x"}, {{"axis", 1}}), build.add("Softmax", {"x"})},
                                      {unroll_softmax});
  EXPECT_EQ(std::ranges::count(operators_of(graph), "Softmax"), 1);
  EXPECT_EQ(std::ranges::count(operators_of(graph), "Transpose"), 1);
}

TEST(GatherUpsampling, PicksTheSamePixels) {
  TinyGraph tiny({1, 3, 3, 5});
  Builder& build = tiny.build;
  const std::string codes =
      build.add("QuantizeLinear", {"x", build.scalar(0.01F), build.constant(Tensor::scalar<std::uint8_t>(128))});
  const std::string resized =
      build.add("Resize", {codes, "", "", build.integers({1, 3, 7, 10})}, {{"mode", "nearest"}});
  EXPECT_THAT(operators_of(rewritten_alike(tiny, {resized}, {gather_upsampling})),
              ElementsAre("QuantizeLinear", "Transpose", "Gather", "Gather", "Transpose"));
}

TEST(SpellMish, KeepsTheValuesOfBothForms) {
  TinyGraph tiny({1, 4, 6, 6}, 18);
  Builder& build = tiny.build;
  const std::string wide = build.add("Mul", {"x", build.scalar(30)});
  const std::string spelled = build.add("Mul", {wide, build.add("Tanh", {build.add("Softplus", {wide})})});
  EXPECT_THAT(operators_of(rewritten_alike(tiny, {spelled, build.add("Mish", {wide})}, {spell_mish})),
              testing::Each(testing::Not(testing::AnyOf("Softplus", "Mish"))));
}

TEST(Passes, OnlyThoseThatChangeTheGraphAreReported) {
  TinyGraph tiny({1, 4, 6, 6});
  const Names parts = tiny.split(tiny.conv(tiny.build.add("Identity", {"x"}), 4, 32), 1, {16, 16});
  Graph graph = tiny.finish({tiny.conv(parts[0], 16, 8), tiny.conv(parts[1], 16, 8)});
  const Passes passes{split_convolutions, fold_focus, drop_identities};
  EXPECT_THAT(run_passes(graph, passes, tiny.sample()), testing::ElementsAre("drop_identities", "split_convolutions"));
  EXPECT_THAT(run_passes(graph, passes, tiny.sample()), testing::IsEmpty());
}

}  // namespace
}  // namespace detquant::fixtures
