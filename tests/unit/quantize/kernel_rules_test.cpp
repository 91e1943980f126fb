// What the runtimes' kernels need of weights and operators.
#include "diagnose/inspect/saturation.hpp"
#include "formats/tflite/schema.hpp"
#include "graph/qdq.hpp"
#include "quant/weights.hpp"
#include "targets/target.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

TEST(PairRule, OpenVinoHalvesTheWeightsOfAGroupWithOddChannels) {
  const auto largest = [](ConvGeometry geometry) {
    const WeightLimits limits(geometry, qint8, target_for(Target::openvino, {}).recipe.rules.pairs);
    std::vector<std::int16_t> values(geometry.filter_size());
    return limits.set(values, 0, 127);
  };
  EXPECT_EQ(largest({2, 8, 3, {3, 3}}), 64);
  EXPECT_EQ(largest({4, 8, 1, {3, 3}}), 64);
  EXPECT_EQ(largest({2, 8, 4, {3, 3}}), 127);
  EXPECT_EQ(largest({8, 8, 1, {3, 3}}), 127);
  EXPECT_EQ(largest({1, 8, 3, {3, 3}}), 127);
}

TEST(TfliteVersions, AnInt8TileNeedsTheThird) {
  tflite::Model model;
  model.arrays.push_back({"x", DType::int8, {1}, {{1.F}, {0}}});
  EXPECT_EQ(tflite::version_of(model, {"TILE", {0, 0}, {0}}), 3);
}

TEST(Saturation, AChannelMultiplierTakesTheGeneralKernel) {
  const auto count = [](std::int64_t filters) {
    TinyGraph tiny({1, 4, 6, 6});
    const Qdq bytes{tiny.build, quint8};
    const Tensor weights({filters, 1, 3, 3}, std::vector<float>(9 * filters, 127));
    const Names inputs{bytes.fake_quantize("x", {}), Qdq{tiny.build, qint8}.constant(weights, {})};
    return count_saturable(tiny.finish({bytes.fake_quantize(tiny.build.add("Conv", inputs, {{"group", 4}}), {})}));
  };
  EXPECT_EQ(count(4), 0);
  EXPECT_EQ(count(8), 1);
}

}  // namespace
}  // namespace detquant::fixtures
