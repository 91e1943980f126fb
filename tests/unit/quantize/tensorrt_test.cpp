#include "targets/tensorrt/trtexec.hpp"

#include "export/integer/integer_builder.hpp"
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
    EXPECT_THAT(broken_tensorrt_rules(tiny.finish({output})), testing::Contains(testing::HasSubstr(rule)));
  }

  TinyGraph tiny{{1, 3, 4, 4}};
  Builder& build = tiny.build;
};

TEST_F(TensorrtTest, AResidualBlockInItsFormBreaksNothing) {
  const std::string input = rounded("x");
  const Graph graph = tiny.finish({build.add("Add", {conv(input), input})});
  EXPECT_THAT(broken_tensorrt_rules(graph), testing::IsEmpty());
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
  EXPECT_THAT(broken_tensorrt_rules(tiny.finish({sum})),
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
  EXPECT_EQ(trtexec_command(graph, {{"x", Tensor(DType::float32, {1, 3, 4, 4})}}, "it's $1.onnx"),
            R"(trtexec --onnx='it'\''s $1.onnx' --saveEngine='it'\''s $1.engine' --int8 --fp16 --shapes='x:1x3x4x4')");
}

}  // namespace
}  // namespace detquant::fixtures
