#include "data/folder_fixture.hpp"
#include "formats/onnx/onnx.hpp"
#include "graph/operators.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph graph_of(std::vector<Node> nodes) {
  return {.nodes = std::move(nodes),
          .inputs = {declare("x", DType::float32, {1})},
          .outputs = {{"y"}},
          .label = "tiny.onnx"};
}

TEST(Tidy, SortsAndDropsWhatIsUnused) {
  Graph graph = graph_of({{"Neg", {"a"}, {"y"}}, {"Exp", {"x"}, {"unused"}}, {"Abs", {"x"}, {"a"}}});
  graph.constants["idle"] = Tensor::scalar(1.F);
  tidy(graph);
  EXPECT_THAT(operators_of(graph), ElementsAre("Abs", "Neg"));
  EXPECT_TRUE(graph.constants.empty());
}

TEST(Tidy, ALaterNodeReplacesOneOutputOfAnEarlier) {
  Graph graph = graph_of({{"Split", {"x"}, {"a", "b"}}, {"Add", {"a", "b"}, {"y"}}, {"Neg", {"x"}, {"b"}}});
  tidy(graph);
  EXPECT_THAT(operators_of(graph), ElementsAre("Split", "Neg", "Add"));
  EXPECT_NE(graph.nodes[0].outputs[1], "b");
}

TEST(Tidy, NamesACycleAndAMissingTensor) {
  Graph cycle = graph_of({{"Add", {"x", "y"}, {"a"}, {}, "first"}, {"Neg", {"a"}, {"y"}, {}, "second"}});
  EXPECT_THAT(refusal_of([&] { tidy(cycle); }), HasSubstr("tiny.onnx: the graph has a cycle through node 'second'"));
  Graph missing = graph_of({{"Neg", {"ghost"}, {"y"}}});
  EXPECT_THAT(refusal_of([&] { tidy(missing); }), HasSubstr("makes the tensor 'ghost'"));
}

TEST(Slice, PartsRunInTurnGiveTheWhole) {
  TinyGraph tiny({1, 4, 6, 6});
  const std::string middle = tiny.swish(tiny.conv("x", 4, 8));
  const std::string last = tiny.conv(middle, 8, 2, 3);
  const Graph whole = tiny.finish({last});
  const Tensors joint = run_once(slice(whole, whole.inputs, {middle}), tiny.sample());
  const Graph second = slice(whole, {{middle, DType::float32}}, {last});
  EXPECT_EQ(second.constants.size(), 2);
  EXPECT_EQ(run_once(second, joint).at(last).floats(), run_once(whole, tiny.sample()).at(last).floats());
}

TEST(Onnx, WhatIsWrittenReadsBackToTheSameBytes) {
  TinyGraph tiny({1, 4, 6, 6});
  Graph graph = tiny.finish({tiny.build.add("LeakyRelu", {tiny.conv("x", 4, 8, 3)}, {{"alpha", 0.1F}})});
  graph.set_metadata("names", "{0: 'cat'}");
  graph.inputs[0].shape->front() = {-1, "batch"};
  const std::string bytes = write_onnx(graph);
  const Graph read = read_onnx(bytes, "copy", std::nullopt);
  EXPECT_EQ(write_onnx(read), bytes);
  EXPECT_EQ(read.inputs[0].shape->front().symbol, "batch");
  EXPECT_EQ(read.metadata_value("names"), "{0: 'cat'}");
}

TEST(Operators, WeightsPairAcrossChannelsWithinEachFilter) {
  // Two channels of two taps: 100 meets 1 and -2, and never the other 100.
  EXPECT_EQ(largest_pair_sum({100, 100, 1, -2}, 1, 2), 101);
  // An odd filter's last weight has no partner.
  EXPECT_EQ(largest_pair_sum({1, 2, 127, -70, -60, 0}, 2, 3), 130);
}

TEST(Onnx, ReadingMakesNodeNamesUnique) {
  Graph graph = graph_of({{"Neg", {"x"}, {"a"}, {}, "n"}, {"Neg", {"a"}, {"b"}, {}, "n"}, {"Abs", {"b"}, {"y"}}});
  const Graph read = read_onnx(write_onnx(graph), "copy", std::nullopt);
  EXPECT_THAT((Names{read.nodes[0].name, read.nodes[1].name, read.nodes[2].name}), ElementsAre("n", "n_1", "Abs"));
}

}  // namespace
}  // namespace detquant::fixtures
