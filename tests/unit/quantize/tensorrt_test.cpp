#include "targets/tensorrt/trtexec.hpp"

#include "export/integer/integer_builder.hpp"
#include "passes/storage/storage.hpp"
#include "runtime/onnxruntime_providers.hpp"
#include "targets/tensorrt/rules.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

class TensorrtTest : public testing::Test {
 protected:
  std::string rounded(const std::string& tensor) {
    return IntegerBuilder(build, DType::int8).round(tensor, {0.01F, 128});
  }
  std::string conv(const std::string& input) { return build.add("Conv", {input, rounded(tiny.weights({3, 3, 1, 1}))}); }
  void expect_broken(const std::string& output, const char* rule) {
    EXPECT_THAT(broken_tensorrt_rules(tiny.finish({output}), TensorRtVersion::v8_6),
                testing::Contains(testing::HasSubstr(rule)));
  }

  TinyGraph tiny{{1, 3, 4, 4}};
  Builder& build = tiny.build;
};

TEST_F(TensorrtTest, AResidualBlockInItsFormBreaksNothing) {
  const std::string input = rounded("x");
  const Graph graph = tiny.finish({build.add("Add", {conv(input), input})});
  EXPECT_THAT(broken_tensorrt_rules(graph, TensorRtVersion::v8_6), testing::IsEmpty());
  EXPECT_TRUE(seems_meant_for_tensorrt(graph));
}

TEST_F(TensorrtTest, ASkipInFloat) {
  expect_broken(build.add("Add", {conv(rounded("x")), "x"}), "other input quantized");
}

TEST_F(TensorrtTest, RoundingBeforeTheAdd) {
  expect_broken(build.add("Add", {rounded(conv(rounded("x"))), rounded("x")}), "no QuantizeLinear between");
}

TEST_F(TensorrtTest, UnsignedCodes) {
  expect_broken(IntegerBuilder(build, DType::uint8).round("x", {}), "must be int8");
}

TEST_F(TensorrtTest, AZeroPoint) { expect_broken(IntegerBuilder(build, DType::int8).round("x", {1, 3}), "must be 0"); }

TEST_F(TensorrtTest, StoredCodes) {
  const std::string sum = IntegerBuilder(build, DType::int8).weighted_sum(rounded("x"), {}, {1, 2, 3}, 1);
  EXPECT_THAT(broken_tensorrt_rules(tiny.finish({sum}), TensorRtVersion::v8_6),
              testing::ElementsAre(testing::HasSubstr("bias must be float"), testing::HasSubstr("8-bit constants")));
}

TEST_F(TensorrtTest, AScaleForEachChannel) {
  const std::string scales = build.constant(Tensor::list<float>({1, 2, 3}));
  expect_broken(build.add("QuantizeLinear", {"x", scales}), "an activation must have one scale");
}

TEST_F(TensorrtTest, AnOperatorOnCodes) {
  expect_broken(build.transpose(IntegerBuilder(build, DType::int8).quantize("x", {1, 128}), {0, 2, 3, 1}),
                "may read quantized values");
}

TEST_F(TensorrtTest, TheCacheHasTheBitsOfEachScaleInTheGraphsOrder) {
  const Graph graph = tiny.finish({build.add("Relu", {build.add("Neg", {"x"}, {}, "dead")}, {}, "a: b")});
  EXPECT_EQ(calibration_cache(graph, {{"a: b", 254}, {"x", 1}, {"dead", 0}, {"gone", 5}}),
            "TRT-8601-EntropyCalibration2\nx: 3c010204\na: b: 40000000\n");
}

TEST_F(TensorrtTest, TheCommandIsQuotedAndGivesOpenShapes) {
  Graph graph = tiny.finish({conv(rounded("x"))});
  graph.inputs[0].shape->front() = {-1, "batch"};
  EXPECT_EQ(
      build_command({graph, {{"x", Tensor(DType::float32, {1, 3, 4, 4})}}, "it's $1.onnx"}, TensorRtVersion::v8_6),
      R"(trtexec --onnx='it'\''s $1.onnx' --saveEngine='it'\''s $1.engine' --int8 --shapes='x:1x3x4x4')");
}

TEST_F(TensorrtTest, EachVersionsCommandKeepsFp32BesideFp16) {
  const std::string half = build.add("Relu", {build.cast(conv(rounded("x")), DType::float16)});
  build.add({"Exp", {build.cast(half, DType::float32)}, {"y"}, {}, "large"});
  const Graph graph = tiny.finish({"y"});
  const auto command = [&](TensorRtVersion version) { return build_command({graph, {}, "a.onnx"}, version); };
  const std::string start = "trtexec --onnx=a.onnx --saveEngine=a.engine";
  EXPECT_EQ(command(TensorRtVersion::v11), start);
  EXPECT_EQ(command(TensorRtVersion::v10), start + " --stronglyTyped");
  EXPECT_EQ(command(TensorRtVersion::v8_6),
            start + " --int8 --fp16 --precisionConstraints=obey --layerPrecisions='large:fp32'");
  EXPECT_THAT(command(TensorRtVersion::v8_2),
              testing::EndsWith("--precision-constraints obey --layer-precisions 'large:float32'"));
}

TEST_F(TensorrtTest, AnOperatorNeedsItsVersion) {
  const Graph graph = tiny.finish({build.add("Mod", {"x", "x"}, {{"fmod", 1}})});
  EXPECT_THAT(broken_tensorrt_rules(graph, TensorRtVersion::v8_2),
              testing::ElementsAre(testing::HasSubstr("8.2 has no Mod")));
  EXPECT_THAT(broken_tensorrt_rules(graph, TensorRtVersion::v8_6), testing::IsEmpty());
}

TEST_F(TensorrtTest, TheRemainderOfAPlaceIsSpelledOut) {
  build.add({"TopK", {build.reshape("x", {-1}), build.integers({9})}, {"values", "places"}});
  const Graph graph = tiny.finish({build.cast(build.add("Mod", {"places", build.integers({5})}), DType::float32)});
  Graph spelled = graph;
  spell_remainders(spelled);
  EXPECT_THAT(broken_tensorrt_rules(spelled, TensorRtVersion::v8_2), testing::IsEmpty());
  EXPECT_EQ(run_once(spelled, tiny.sample(1)).begin()->second.floats(),
            run_once(graph, tiny.sample(1)).begin()->second.floats());
}

TEST_F(TensorrtTest, TheProviderIsToldTheGraphsPrecisionsUnlessTheUserSaysOtherwise) {
  const Graph graph = tiny.finish({build.cast(conv(rounded("x")), DType::float16)});
  EXPECT_EQ(provider_options({.provider = "trt", .options = {{"trt_fp16_enable", "0"}}}, graph),
            (ProviderOptions{{"trt_fp16_enable", "0"}, {"trt_int8_enable", "1"}}));
  EXPECT_EQ(provider_options({.provider = "tensorrt"}, graph).at("trt_fp16_enable"), "1");
  EXPECT_THAT(provider_options({.provider = "cuda"}, graph), testing::IsEmpty());
}

}  // namespace
}  // namespace detquant::fixtures
