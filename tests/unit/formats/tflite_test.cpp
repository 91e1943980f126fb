#include "formats/tflite/tflite.hpp"

#include "formats/onnx/onnx.hpp"
#include "formats/tflite/write/assembler.hpp"
#include "graph/padded_nms.hpp"
#include "passes/write_model.hpp"
#include "runtime/session.hpp"
#include "tiny_graph.hpp"

namespace detquant {
namespace {

using fixtures::TinyGraph;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

void expect_close(const Tensor& given, const Tensor& right, float tolerance, const std::string& what) {
  EXPECT_EQ(given.dtype(), right.dtype()) << what;
  ASSERT_EQ(given.shape(), right.shape()) << what;
  EXPECT_THAT(given.floats(), testing::Pointwise(testing::FloatNear(tolerance), right.floats())) << what;
}

/// LiteRT on the file, and ONNX Runtime on what we read from it.
std::array<Tensors, 2> run_both_ways(const std::string& bytes, const Tensors& inputs) {
  const Graph read = read_tflite(bytes, "tiny.tflite");
  EXPECT_TRUE(conforms(read));
  const Engine litert{Runtime::litert, "", {}, std::make_shared<const std::string>(bytes)};
  return {Session(read, {.engine = litert}).run(inputs), run_once(read, inputs)};
}

/// A graph as TFLite, checked against it on LiteRT and once more after the way back.
struct Converted {
  Warnings warnings;
  tflite::Model model;
  Names operators;

  Converted(TinyGraph& tiny, const Names& outputs, float tolerance = 1e-4F) {
    const Graph graph = tiny.finish(outputs);
    Tensors inputs = tiny.sample();
    const Tensors right = run_once(graph, inputs);
    const std::string bytes = convert_to_tflite(graph, inputs, warnings);
    model = tflite::parse(bytes, "tiny.tflite");
    for (const tflite::Operator& step : model.operators) operators.push_back(step.op);
    if (is_channels_first_image(Links(graph), "x", inputs["x"].shape()))
      inputs["x"] = permuted(inputs["x"], tflite::channels_last);
    for (const Tensors& results : run_both_ways(bytes, inputs)) {
      for (const auto& [name, tensor] : right) expect_close(results.at(name), tensor, tolerance, name);
    }
  }
};

std::string to_last(TinyGraph& tiny, const std::string& tensor) { return tiny.build.transpose(tensor, {0, 2, 3, 1}); }

TEST(ToTflite, WritesATransformersOperatorsWithBuiltinOnes) {
  TinyGraph tiny({2, 4, 6, 8}, 17);
  Builder& build = tiny.build;
  const std::string is_high = build.add("Greater", {"x", build.scalar(0.2F)});
  const Converted converted(
      tiny,
      {build.add("LayerNormalization", {"x", tiny.weights({8}), tiny.weights({8})}),
       build.add("Erf", {build.add("Mul", {"x", build.scalar(5)})}),
       build.add("GridSample", {"x", build.reshape(build.add("Add", {"x", "x"}), {2, 12, 8, 2})}),
       build.cast(build.add("Xor", {is_high, build.add("Less", {"x", build.scalar(0.6F)})}), DType::float32)},
      1e-5F);
  EXPECT_THAT(converted.warnings, IsEmpty());
}

std::string coded(TinyGraph& tiny, const std::string& tensor, float scale, std::uint8_t zero = 128) {
  const Names qparams{tiny.build.scalar(scale), tiny.build.constant(Tensor::scalar(zero))};
  return tiny.build.add("DequantizeLinear",
                        {tiny.build.add("QuantizeLinear", {tensor, qparams[0], qparams[1]}), qparams[0], qparams[1]});
}

/// With a scale for each of its four filters.
std::string coded_conv(TinyGraph& tiny, const std::string& input, std::int64_t reads, std::int64_t groups = 1,
                       std::int8_t first = 127) {
  std::vector<std::int8_t> codes(4 * reads * 9);
  for (std::int8_t& code : codes) code = static_cast<std::int8_t>(static_cast<int>(tiny.random.below(100)) - 50);
  codes.front() = first;
  const std::string weights = tiny.build.add("DequantizeLinear",
                                             {tiny.build.constant({{4, reads, 3, 3}, codes}),
                                              tiny.build.constant(Tensor::list<float>({.004F, .005F, .006F, .007F}))},
                                             {{"axis", 0}});
  return tiny.build.add("Conv", {input, weights, tiny.weights({4})}, {{"pads", Ints(4, 1)}, {"group", groups}});
}

TEST(TfliteWriter, KeepsChannelsLastAndFusesActivations) {
  TinyGraph tiny({1, 3, 8, 8});
  const std::string first = tiny.build.add("Relu", {tiny.conv("x", 3, 4, 3, {{"strides", Ints{2, 2}}})});
  const std::string second = tiny.swish(tiny.conv(first, 4, 4, 3, {{"group", 4}}));
  const std::string gate = tiny.build.add("HardSigmoid", {second}, {{"alpha", 1.F / 6}});
  const Converted file(tiny, {to_last(tiny, tiny.build.add("Mul", {second, gate}))});
  EXPECT_THAT(file.operators, ElementsAre("PAD", "CONV_2D", "DEPTHWISE_CONV_2D", "LOGISTIC", "MUL", "HARD_SWISH"));
  EXPECT_THAT(file.model.arrays[file.model.inputs[0]].shape, ElementsAre(1, 8, 8, 3));
}

TEST(TfliteWriter, DissolvesChannelShuffles) {
  TinyGraph tiny({1, 3, 4, 4});
  std::string both = tiny.conv("x", 3, 12);
  for (int block = 0; block < 3; ++block) {
    const Names halves = tiny.split(both, 1, {6, 6});
    const std::string joined = tiny.build.concat({halves[0], tiny.swish(tiny.conv(halves[1], 6, 6))}, 1);
    both = tiny.build.reshape(tiny.build.transpose(tiny.build.reshape(joined, {1, 2, 6, 4, 4}), {0, 2, 1, 3, 4}),
                              {1, 12, 4, 4});
  }
  const Converted file(tiny, {to_last(tiny, tiny.conv(tiny.conv(both, 12, 12, 3, {{"group", 12}}), 12, 2))});
  EXPECT_THAT(file.operators,
              Each(testing::AnyOf("CONV_2D", "DEPTHWISE_CONV_2D", "LOGISTIC", "MUL", "SLICE", "CONCATENATION")));
  EXPECT_EQ(std::ranges::count(file.operators, "CONV_2D"), 5);
}

TEST(TfliteWriter, PlacesEveryKindOfWindow) {
  TinyGraph tiny({2, 3, 7, 10});
  Builder& build = tiny.build;
  const auto pool = [&](const char* op, Attributes more) {
    more.insert({{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}, {"pads", Ints(4, 1)}});
    return build.add(op, {"x"}, more);
  };
  const std::string wide = tiny.conv("x", 3, 6, 3, {{"group", 3}, {"dilations", Ints{2, 1}}});
  Converted(tiny, {pool("MaxPool", {}), pool("MaxPool", {{"ceil_mode", 1}, {"pads", Ints(4)}}), pool("AveragePool", {}),
                   pool("AveragePool", {{"count_include_pad", 1}}), pool("AveragePool", {{"strides", Ints{1, 1}}}),
                   tiny.conv(wide, 6, 4, 3, {{"group", 2}}), tiny.conv("x", 3, 2, 2, {{"auto_pad", "SAME_LOWER"}}),
                   build.add("ConvTranspose", {"x", tiny.weights({3, 2, 3, 3})},
                             {{"strides", Ints{2, 2}}, {"pads", Ints(4, 1)}, {"output_padding", Ints{1, 1}}}),
                   build.add("GlobalAveragePool", {"x"})});
}

TEST(TfliteWriter, ResizesAsTheSourceDoes) {
  TinyGraph tiny({1, 3, 4, 6});
  Names outputs;
  for (const char* mode : {"nearest", "linear"}) {
    for (const char* mapping : {"asymmetric", "half_pixel", "align_corners"}) {
      for (const Ints& sizes : {Ints{1, 3, 8, 12}, Ints{1, 3, 7, 5}}) {
        outputs.push_back(tiny.build.add("Resize", {"x", "", "", tiny.build.integers(sizes)},
                                         {{"mode", mode}, {"coordinate_transformation_mode", mapping}}));
      }
    }
  }
  Converted(tiny, outputs);
}

TEST(TfliteWriter, MovesElementsInAnyLayout) {
  TinyGraph tiny({1, 3, 4, 6});
  Builder& build = tiny.build;
  const std::string map = tiny.conv("x", 3, 8);
  const auto list = [&](const Ints& values) { return build.integers(values); };
  Converted(tiny, {build.reshape(map, {1, 2, 4, 24}), build.reshape(map, {1, 32, 6}), build.add("Flatten", {map}),
                   build.add("Slice", {map, list({-1, 1}), list({-99, 6}), list({1, 3}), list({-2, 2})}),
                   build.gather(map, 2, {3, -4}),
                   build.add("Gather", {map, build.constant(Tensor::scalar<std::int64_t>(2))}, {{"axis", 1}}),
                   build.add("Pad", {map, list({0, 1, 0, 2, 0, 0, 1, 0}), build.scalar(3)}),
                   build.add("Pad", {map, list({0, 0, 1, 2, 0, 0, 1, 0})}, {{"mode", "reflect"}}),
                   build.add("Tile", {map, list({1, 2, 1, 3})}), build.add("Expand", {map, list({2, 1, 1, 1, 1})}),
                   build.add("DepthToSpace", {map}, {{"blocksize", 2}}),
                   build.add("DepthToSpace", {map}, {{"blocksize", 2}, {"mode", "CRD"}}),
                   build.add("SpaceToDepth", {map}, {{"blocksize", 2}}),
                   build.concat({map, tiny.weights({1, 8, 1, 6})}, 2), map});
}

TEST(TfliteWriter, ComputesAndSelects) {
  TinyGraph tiny({1, 3, 4, 6});
  Builder& build = tiny.build;
  const std::string map = tiny.conv("x", 3, 8);
  const std::string rows = build.reshape(map, {1, 2, 4, 24});
  const Names best{build.fresh("best"), build.fresh("places")};
  build.add({"TopK", {map, build.integers({3})}, best, {{"axis", 2}}});
  Names outputs{
      best[0],
      best[1],
      build.add("GatherElements", {tiny.conv("x", 3, 8), best[1]}, {{"axis", 2}}),
      build.add("ArgMax", {map}, {{"axis", 1}}),
      build.reduce_max(map, 2, false),
      build.add("ReduceSum", {map, build.integers({1, -1})}),
      build.add("Softmax", {map}, {{"axis", 2}}),
      build.add("MatMul", {build.transpose(rows, {0, 1, 3, 2}), rows}),
      build.add("MatMul", {map, tiny.weights({6, 5})}),
      build.add("MatMul", {map, tiny.weights({6})}),
      build.add("Gemm", {build.reshape(map, {8, 24}), tiny.weights({5, 24}), tiny.weights({5})}, {{"transB", 1}}),
      build.add("Sub", {tiny.weights({6}), map}),
      build.add("PRelu", {map, tiny.weights({8, 1, 1})}),
      build.add("Clip", {map, build.scalar(-0.2F), build.scalar(0.4F)}),
      build.add("Where", {build.add("Less", {map, build.scalar(0)}), build.scalar(2), map})};
  for (const char* op : {"Softplus", "Tanh", "LeakyRelu", "HardSigmoid", "Elu", "Exp"})
    outputs.push_back(build.add(op, {map}));
  Converted(tiny, outputs);
}

TEST(TfliteWriter, WritesPaddedNmsAsTheBuiltin) {
  TinyGraph tiny({1, 20, 5});
  Builder& build = tiny.build;
  const std::string corners = build.slice("x", 2, 0, 2);
  const PaddedNms nms = add_padded_nms(build, build.concat({corners, build.add("Add", {corners, build.scalar(1)})}, 2),
                                       build.reshape(build.slice("x", 2, 4, 5), {1, 1, 20}), 15, 0.3F, 0);
  EXPECT_THAT(Converted(tiny, {nms.indices, nms.count}).operators, Contains("NON_MAX_SUPPRESSION_V4"));
}

TEST(TfliteWriter, MakesIntegerOperatorsWithTheGraphsScales) {
  TinyGraph tiny({1, 3, 6, 6});
  Builder& build = tiny.build;
  const std::string first = coded(tiny, build.add("Relu", {coded_conv(tiny, coded(tiny, "x", 0.01F), 3)}), 0.02F, 0);
  const std::string sums = coded(tiny, coded_conv(tiny, first, 1, 4), 0.03F);
  const std::string swish = coded(tiny, tiny.swish(sums), 0.02F, 20);
  const std::string gate = coded(
      tiny, build.add("HardSigmoid", {coded(tiny, build.add("GlobalAveragePool", {swish}), 0.01F)}), 1.F / 255, 0);
  const Converted file(tiny, {to_last(tiny, coded(tiny, build.add("Mul", {swish, gate}), 0.02F, 20))}, 0.021F);
  EXPECT_THAT(file.operators, ElementsAre("QUANTIZE", "CONV_2D", "DEPTHWISE_CONV_2D", "LOGISTIC", "MUL", "MEAN", "ADD",
                                          "MUL", "MUL", "DEQUANTIZE"));
  EXPECT_THAT(file.warnings, IsEmpty());
  const tflite::Operator& depthwise = file.model.operators[2];
  EXPECT_EQ(file.model.arrays[depthwise.outputs[0]].qparams(), (QParams{0.03F, 0}));
  EXPECT_THAT(file.model.arrays[depthwise.inputs[1]].quantization.scales, ElementsAre(.004F, .005F, .006F, .007F));
}

TEST(TfliteWriter, ReportsTheScalesThatItCannotKeep) {
  TinyGraph tiny({1, 3, 4, 4});
  Builder& build = tiny.build;
  const std::string input = coded(tiny, "x", 0.01F);
  const std::string sums = coded(tiny, coded_conv(tiny, input, 3, 1, -128), 0.03F);
  const std::string shares = coded(tiny, build.add("Sigmoid", {sums}), 0.003F, 0);
  const Converted file(tiny, {coded(tiny, build.concat({sums, shares}, 1), 0.03F), coded_conv(tiny, input, 3)}, 0.1F);
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("'Sigmoid'"), HasSubstr("'Concat'"), HasSubstr("-127 to 127"),
                                         HasSubstr("runs in float")));
}

TEST(TfliteWriter, FollowsCodesThatAreReadUnderOtherScales) {
  TinyGraph tiny({1, 3, 4, 4});
  Builder& build = tiny.build;
  const auto zero = [&](std::uint8_t code) { return build.constant(Tensor::scalar(code)); };
  const Names channels{build.constant(Tensor::list<float>({.01F, .02F, .03F})),
                       build.constant(Tensor::list<std::uint8_t>({120, 100, 90}))};
  const std::string codes = build.add("QuantizeLinear", {"x", build.scalar(0.01F), zero(128)});
  Converted(tiny, {build.add("DequantizeLinear", {codes, build.scalar(0.02F), zero(128)}),
                   build.add("DequantizeLinear", {codes, build.scalar(0.02F), zero(100)}),
                   build.add("DequantizeLinear", {codes, channels[0], channels[1]}),
                   build.add("QuantizeLinear", {"x", build.scalar(0.02F), zero(100)}),
                   build.add("DequantizeLinear", {build.add("QuantizeLinear", {"x", channels[0], channels[1]}),
                                                  build.scalar(0.5F), zero(7)})});
}

TEST(TfliteWriter, RefusesOperatorsByName) {
  TinyGraph tiny({1, 3, 4, 4});
  const Names outputs{tiny.build.add("NonZero", {"x"}), tiny.build.add("Asinh", {"x"})};
  EXPECT_THAT([&] { Converted(tiny, outputs); }, ThrowsMessage<Error>(HasSubstr("Asinh (node 'Asinh'), NonZero")));
}

TEST(TfliteReader, ReadsWhatOnlyOtherConvertersWrite) {
  tflite::Assembler out;
  const auto add = [&](const char* op, std::vector<int> inputs, const Shape& shape, tflite::Options options = {}) {
    const int made =
        out.add(op, std::move(inputs), {}, shape, tflite::plain_order(shape.size()), std::move(options)).array;
    return out.model.outputs.emplace_back(made);
  };
  const int x = out.model.inputs.emplace_back(out.variable({}, {1, 4, 6, 2}, tflite::plain_order(4)).array);
  out.model.arrays[x].name = "x";
  const int map = add(
      "AVERAGE_POOL_2D", {x}, {1, 2, 3, 2},
      {{"stride_w", 2}, {"stride_h", 2}, {"filter_width", 3}, {"filter_height", 3}, {"fused_activation_function", 2}});
  add("STRIDED_SLICE", {map, out.integers({0, -1, 9, 0}), out.integers({0, 0, 9, 1}), out.integers({1, 1, -1, 1})},
      {1, 3, 1}, {{"begin_mask", 4}, {"end_mask", 5}, {"shrink_axis_mask", 2}});
  add("PACK", {map, map}, {1, 2, 2, 3, 2}, {{"values_count", 2}, {"axis", 2}});
  add("SQUARED_DIFFERENCE", {map, add("MEAN", {map, out.integers({0, 1})}, {3, 2})}, {1, 2, 3, 2});
  add("GELU", {map}, {1, 2, 3, 2}, {{"approximate", 1}});
  add("RESIZE_NEAREST_NEIGHBOR", {map, out.integers({5, 4})}, {1, 5, 4, 2}, {{"half_pixel_centers", 1}});
  add("UNPACK", {map}, {1, 2, 3}, {{"num", 2}, {"axis", -1}});
  out.model.operators.back().outputs.push_back(
      out.model.outputs.emplace_back(out.variable({}, {1, 2, 3}, {0, 1, 2}).array));
  Random random(0);
  const auto [right, given] =
      run_both_ways(serialise(out.model), {{"x", fixtures::random_tensor({1, 4, 6, 2}, random, 3)}});
  ASSERT_EQ(right.size(), out.model.outputs.size());
  for (const auto& [name, tensor] : right) expect_close(given.at(name), tensor, 1e-3F, name);

  add("LSTM", {map}, {1});
  EXPECT_THAT([&] { read_tflite(serialise(out.model), "tiny.tflite"); },
              ThrowsMessage<Error>(HasSubstr("TFLite's LSTM")));
}

TEST(TfliteReader, AnswersEveryDamagedByteWithAGraphOrAnError) {
  TinyGraph tiny({1, 3, 4, 4});
  const std::string sums = coded(tiny, coded_conv(tiny, coded(tiny, "x", 0.01F), 3), 0.03F);
  const Graph graph = tiny.finish({tiny.build.reshape(tiny.build.slice(sums, 1, 1, 3), {1, 32})});
  Warnings warnings;
  const std::string bytes = convert_to_tflite(graph, tiny.sample(), warnings);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ (at % 3 == 0 ? 0xFF : 1 << at % 8));
    try {
      read_tflite(damaged, "tiny.tflite");
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("tiny.tflite"));
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() / 4);
}

}  // namespace
}  // namespace detquant
