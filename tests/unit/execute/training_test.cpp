#include <numeric>

#include "autograd/backward.hpp"
#include "autograd/fake_quantize.hpp"
#include "autograd/kernels/adam.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

TEST(FakeQuantize, HasTheGradientsOfLsq) {
  // Channel 0 holds -1 to 24.5 in steps of 0.1, and channel 1 holds 0 to 255.
  const Tensors inputs{{"x", Tensor({1, 2, 1, 3}, std::vector<float>{0.13F, -3, 30, 7.25F, 300, 2})},
                       {"scales", Tensor::list<float>({0.1F, 1})},
                       {"zero_points", Tensor::list<float>({10, 0})}};
  Graph graph{.nodes = {{"FakeQuantize", {"x", "scales", "zero_points"}, {"y"}}}, .outputs = {{"y"}}};
  Shapes shapes{{"y", {DType::float32, inputs.at("x").shape()}}};
  for (const auto& [name, tensor] : inputs) {
    graph.inputs.push_back(declare(name, DType::float32, tensor.shape()));
    shapes[name] = {DType::float32, tensor.shape()};
  }
  Backward backward = make_backward(graph, shapes, {"y"}, graph.input_names(), rules_with_fake_quantize());
  spell_fake_quantize(backward.graph);
  Tensors values = inputs;
  values[backward.output_gradients.at("y")] = Tensor({1, 2, 1, 3}, std::vector<float>{1, 2, 3, 4, 5, 6});
  const Tensors results = run_once(backward.graph, values);
  const auto expect = [&](const std::string& name, const std::vector<float>& right) {
    EXPECT_THAT(results.at(name).floats(), testing::Pointwise(testing::FloatNear(1e-3F), right));
  };
  expect("y", {0.1F, -1, 24.5F, 7, 255, 2});
  expect(backward.gradients.at("x"), {1, 0, 0, 4, 0, 6});
  expect(backward.gradients.at("scales"), {-0.3F + 2 * -10 + 3 * 245, 4 * -0.25F + 5 * 255});
  expect(backward.gradients.at("zero_points"), {-0.1F * (2 + 3), -5});
}

TEST(Adam, FindsTheLeastOfAParabolaWhateverItsSteepness) {
  constexpr std::size_t count = 37;
  std::vector<float> values(count);
  std::vector<float> means(count);
  std::vector<float> squares(count);
  std::vector<float> aims(count);
  std::iota(aims.begin(), aims.end(), -18.F);
  for (std::size_t step = 1; step <= 2000; ++step) {
    std::vector<float> gradients;
    for (std::size_t at = 0; at < count; ++at)
      gradients.push_back((at % 2 == 0 ? 1e-3F : 1e3F) * (values[at] - aims[at]));
    adam_step({values, means, squares}, gradients, step, 0.05F, 0);
  }
  EXPECT_THAT(values, testing::Pointwise(testing::FloatNear(0.05F), aims));
}

TEST(Rounding, FindsTheOffsetsThatMoveAWeight) {
  std::vector offsets(70, 0.5F);
  offsets[3] = -0.51F;
  offsets[69] = 2;
  EXPECT_THAT(nonzero_when_rounded(offsets), testing::ElementsAre(3, 69));
}

}  // namespace
}  // namespace detquant::fixtures
