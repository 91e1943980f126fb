#include "execute/backward.hpp"

#include <numeric>

#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

double dot(const Tensor& one, const Tensor& other) {
  return std::inner_product(one.values<float>().begin(), one.values<float>().end(), other.values<float>().begin(), 0.0);
}

/// Along a random direction, the gradient must predict how a random sum of the outputs changes.
void expect_true_gradient(const std::function<std::string(TinyGraph&)>& body) {
  constexpr float nudge = 2e-4F;
  TinyGraph tiny({2, 4, 6, 7});
  const std::string output = body(tiny);
  const Graph graph = tiny.finish({output});
  const Shapes shapes = trace_shapes(graph, tiny.sample());
  const Backward backward = make_backward(graph, shapes, {output}, {"x"});
  Tensors inputs = tiny.sample();
  if (!backward.forward_tensors.empty())
    inputs.merge(run_once(slice(graph, graph.inputs, backward.forward_tensors), inputs));
  const Tensor seed = inputs[backward.seeds.at(output)] = random_tensor(shapes.at(output).shape, tiny.random);
  const Tensor gradient = run_once(backward.graph, inputs).at(backward.gradients.at("x"));
  ASSERT_EQ(gradient.shape(), shapes.at("x").shape);

  const Tensor direction = tiny.sample(5).at("x");
  const auto sum_at = [&](float distance) {
    Tensors moved = tiny.sample();
    for (std::int64_t at = 0; at < direction.size(); ++at)
      moved["x"].writable<float>()[at] += distance * direction.values<float>()[at];
    return dot(run_once(graph, moved).at(output), seed);
  };
  EXPECT_NEAR(dot(gradient, direction), (sum_at(nudge) - sum_at(-nudge)) / (2 * nudge),
              0.03 * std::sqrt(dot(gradient, gradient)));
}

TEST(Backward, Convolutions) {
  for (const Attributes& attributes : std::vector<Attributes>{{},
                                                              {{"group", 2}},
                                                              {{"group", 4}},
                                                              {{"strides", Ints{2, 2}}},
                                                              {{"dilations", Ints{2, 1}}},
                                                              {{"pads", Ints{0, 1, 2, 0}}},
                                                              {{"strides", Ints{3, 2}}, {"pads", Ints{0, 0, 0, 0}}},
                                                              {{"strides", Ints{2, 2}}, {"auto_pad", "SAME_UPPER"}}}) {
    expect_true_gradient([&](TinyGraph& tiny) { return tiny.conv("x", 4, 8, 3, attributes); });
  }
  expect_true_gradient([](TinyGraph& tiny) {
    return tiny.build.add("ConvTranspose", {"x", tiny.weights({4, 3, 2, 2})}, {{"strides", Ints{2, 2}}});
  });
}

TEST(Backward, ACorrelationWhoseFiltersVary) {
  expect_true_gradient([](TinyGraph& tiny) {
    const std::string window = tiny.build.slice(tiny.build.slice("x", 2, 0, 3), 3, 1, 4);
    return tiny.build.add("Conv", {"x", tiny.build.reshape(window, {8, 1, 3, 3})}, {{"group", 4}});
  });
}

TEST(Backward, Activations) {
  for (const char* op : {"Sigmoid", "Relu", "LeakyRelu", "HardSigmoid", "Tanh", "Exp", "Softmax"}) {
    SCOPED_TRACE(op);
    expect_true_gradient([&](TinyGraph& tiny) { return tiny.build.add("Mul", {"x", tiny.build.add(op, {"x"})}); });
  }
  expect_true_gradient([](TinyGraph& tiny) {
    return tiny.build.add("Pow", {tiny.build.add("Sigmoid", {"x"}), tiny.build.scalar(0.4F)});
  });
}

TEST(Backward, BroadcastsAndProducts) {
  expect_true_gradient([](TinyGraph& tiny) {
    const std::string pooled = tiny.build.add("Exp", {tiny.build.add("GlobalAveragePool", {"x"})});
    return tiny.build.add("Sub", {tiny.build.add("Div", {"x", pooled}), pooled});
  });
  expect_true_gradient(
      [](TinyGraph& tiny) { return tiny.build.add("MatMul", {"x", tiny.build.transpose("x", {0, 1, 3, 2})}); });
  expect_true_gradient([](TinyGraph& tiny) { return tiny.build.add("MatMul", {"x", tiny.weights({7})}); });
}

TEST(Backward, Moves) {
  expect_true_gradient([](TinyGraph& tiny) {
    const Names parts = tiny.split("x", 1, {1, 3});
    return tiny.build.slice(tiny.build.concat({parts[1], tiny.build.gather("x", 1, {3, 3, 0}), parts[0]}, 1), 3, 2, 6);
  });
  expect_true_gradient([](TinyGraph& tiny) {
    return tiny.build.add("MaxPool", {"x"}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
  });
  expect_true_gradient([](TinyGraph& tiny) {
    return tiny.build.add("Resize", {"x", "", tiny.build.constant(Tensor::list<float>({1, 1, 2, 2}))});
  });
  expect_true_gradient([](TinyGraph& tiny) {
    tiny.build.add({"TopK", {"x", tiny.build.integers({2})}, {"best", "where"}});
    return tiny.build.add(
        "Add", {"best", tiny.build.add("GatherElements", {tiny.build.add("Exp", {"x"}), "where"}, {{"axis", 3}})});
  });
}

}  // namespace
}  // namespace detquant::fixtures
