#include "passes/normalise/normalise.hpp"

#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;

Graph normalised_alike(TinyGraph& tiny, const Names& outputs) {
  const Graph before = tiny.finish(outputs);
  Graph after = normalise(before);
  expect_same_results(before, after, tiny.sample());
  return after;
}

TEST(Normalise, FoldsPaddingBatchNormAndArithmeticIntoAConvolution) {
  TinyGraph tiny({1, 4, 7, 7});
  Builder& build = tiny.build;
  const std::string padded = build.add("Pad", {build.add("Identity", {"x"}), build.integers({0, 0, 0, 1, 0, 0, 2, 1})});
  const std::string variance = build.add("Abs", {tiny.weights({6})});
  const std::string normed = build.add("BatchNormalization", {tiny.conv(padded, 4, 6, 3), tiny.weights({6}),
                                                              tiny.weights({6}), tiny.weights({6}), variance});
  const std::string shifted = build.add("Sub", {build.add("Mul", {tiny.weights({6, 1, 1}), normed}), build.scalar(2)});
  EXPECT_THAT(operators_of(normalised_alike(tiny, {shifted})), ElementsAre("Conv"));
}

TEST(Normalise, LeavesAFactorForEachColumnAlone) {
  TinyGraph tiny({1, 4, 6, 6});
  const std::string scaled = tiny.build.add("Mul", {tiny.conv("x", 4, 6), tiny.weights({6})});
  EXPECT_THAT(operators_of(normalised_alike(tiny, {scaled})), ElementsAre("Conv", "Mul"));
}

TEST(Normalise, WritesEveryHardSwishOneWay) {
  TinyGraph tiny({1, 2, 4, 4}, 14);
  Builder& build = tiny.build;
  const std::string wide = build.add("Mul", {"x", build.scalar(5)});
  const auto ramp = [&] {
    return build.add("Clip", {build.add("Add", {wide, build.scalar(3)}), build.scalar(0), build.scalar(6)});
  };
  const Graph graph = normalised_alike(
      tiny, {build.add("HardSwish", {wide}), build.add("Div", {build.add("Mul", {wide, ramp()}), build.scalar(6)}),
             build.add("Mul", {wide, build.add("Mul", {ramp(), build.scalar(1.F / 6)})})});
  EXPECT_EQ(std::ranges::count(operators_of(graph), "HardSigmoid"), 3);
  EXPECT_EQ(graph.nodes.size(), 7);
  EXPECT_EQ(graph.opset, 13);
}

TEST(Normalise, FoldsShapesOnlyWhereTheyAreFixed) {
  TinyGraph tiny({1, 4, 3, 3});
  Builder& build = tiny.build;
  const std::string leading = build.slice(build.add("Shape", {"x"}), 0, 0, 2);
  Graph graph = tiny.finish({build.add("Reshape", {"x", build.concat({leading, build.integers({-1})}, 0)})});
  EXPECT_THAT(operators_of(normalise(graph)), ElementsAre("Reshape"));
  graph.inputs[0].shape->front() = {-1, "batch"};
  EXPECT_THAT(operators_of(normalise(graph)), ElementsAre("Shape", "Slice", "Concat", "Reshape"));
}

TEST(Normalise, AnOldUpsampleKeepsItsMeaning) {
  for (const char* mode : {"nearest", "linear"}) {
    TinyGraph tiny({1, 2, 3, 3}, 9);
    const std::string scales = tiny.build.constant(Tensor::list<float>({1, 1, 3, 2}));
    EXPECT_EQ(normalised_alike(tiny, {tiny.build.add("Upsample", {"x", scales}, {{"mode", mode}})}).opset, 13);
  }
}

TEST(Normalise, LowersTheOpsetAsFarAsItsOperatorsAllow) {
  TinyGraph plain({1, 4, 3, 3}, 20);
  plain.build.add({"Split", {"x"}, {"a", "b"}, {{"axis", 1}, {"num_outputs", 2}}});
  EXPECT_EQ(normalised_alike(plain, {plain.build.add("ReduceMax", {"a", plain.build.integers({-1})}), "b"}).opset, 13);

  TinyGraph newer({1, 4, 3, 3}, 20);
  EXPECT_EQ(normalised_alike(newer, {newer.build.add("LayerNormalization", {"x", newer.weights({3})})}).opset, 17);
}

TEST(Normalise, WidensHalvesAndKeepsTheEdges) {
  TinyGraph tiny({1, 2, 3, 3});
  const std::string half = tiny.build.add("Cast", {"x"}, {{"to", static_cast<std::int64_t>(DType::float16)}});
  const Graph before = tiny.finish({tiny.build.add("Relu", {half})});
  const Graph after = normalise(before);
  expect_same_results(before, after, tiny.sample(), 1e-3F);
  EXPECT_THAT(operators_of(after), ElementsAre("Relu", "Cast"));
  EXPECT_EQ(run_once(after, tiny.sample()).begin()->second.dtype(), DType::float16);
}

}  // namespace
}  // namespace detquant::fixtures
