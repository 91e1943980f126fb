#include "autograd/backward.hpp"

#include <numeric>

#include "autograd/rules.hpp"
#include "passes/storage/storage.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

/// Builds a function of "x", which is [2, 4, 6, 8].
using Body = std::function<std::string(TinyGraph&)>;

double dot(const Tensor& one, const Tensor& other) {
  return std::inner_product(one.values<float>().begin(), one.values<float>().end(), other.values<float>().begin(), 0.0);
}

/// Along random directions, the gradient must predict how a random sum of the outputs changes.
void expect_true_gradient(const std::string& op, const Body& body) {
  constexpr float nudge = 2e-4F;
  TinyGraph tiny({2, 4, 6, 8}, op == "Gelu" ? 20 : op == "Mish" ? 18 : 17);
  const std::string output = body(tiny);
  const Graph graph = tiny.finish({output});
  ASSERT_THAT(operators_of(graph), testing::Contains(op));
  Graph spelled = graph;
  spell_grid_sample(spelled, trace_shapes(graph, tiny.sample()));
  const Shapes shapes = trace_shapes(spelled, tiny.sample());
  const Backward backward = make_backward(spelled, shapes, {output}, {"x"});
  ASSERT_THAT(backward.stops, testing::IsEmpty());
  Tensors inputs = tiny.sample();
  const Tensor weights = inputs[backward.output_gradients.at(output)] =
      random_tensor(shapes.at(output).shape, tiny.random);
  const Tensor gradient = run_once(backward.graph, inputs).at(backward.gradients.at("x"));
  ASSERT_EQ(gradient.shape(), shapes.at("x").shape);

  for (const std::uint64_t seed : {5, 6, 7}) {
    const Tensor direction = tiny.sample(seed).at("x");
    const auto sum_at = [&](float distance) {
      Tensors moved = tiny.sample();
      for (std::int64_t at = 0; at < direction.size(); ++at)
        moved["x"].writable<float>()[at] += distance * direction.values<float>()[at];
      return dot(run_once(graph, moved).at(output), weights);
    };
    EXPECT_NEAR(dot(gradient, direction), (sum_at(nudge) - sum_at(-nudge)) / (2 * nudge),
                0.01 * std::sqrt(dot(gradient, gradient)));
  }
}

TEST(Backward, ReachesTheMapsAndThePositionsOfAGridSample) {
  expect_true_gradient("GridSample", [](TinyGraph& tiny) {
    return tiny.build.add("GridSample", {"x", tiny.build.reshape(tiny.build.slice("x", 1, 0, 1), {2, 4, 6, 2})});
  });
}

class Cases {
 public:
  void add(const std::string& op, Body body) { bodies.emplace(op, std::move(body)); }

  /// The operator on x, with these constants for its other inputs.
  void on_x(const std::string& op, const std::vector<Tensor>& constants = {}, const Attributes& attributes = {}) {
    add(op, [=](TinyGraph& tiny) {
      Names inputs{"x"};
      for (const Tensor& constant : constants)
        inputs.push_back(constant.size() == 0 ? "" : tiny.build.constant(constant));
      return tiny.build.add(op, inputs, attributes);
    });
  }

  Tensor noise(const Shape& shape) { return random_tensor(shape, random_); }

  std::multimap<std::string, Body> bodies;

 private:
  Random random_{3};
};

Tensor ints(const Ints& values) { return Tensor::list(values); }

void add_elementwise(Cases& cases) {
  for (const char* op : {"Abs", "Cos", "Dropout", "Elu", "Erf", "Exp", "Gelu", "HardSigmoid", "HardSwish", "Identity",
                         "LeakyRelu", "Mish", "Neg", "Relu", "Sigmoid", "Sin", "Softplus", "Tanh"})
    cases.add(
        op, [op](TinyGraph& tiny) { return tiny.build.add(op, {tiny.build.add("Mul", {"x", tiny.build.scalar(4)})}); });
  for (const char* op : {"Log", "Reciprocal", "Sqrt"})
    cases.add(op, [op](TinyGraph& tiny) { return tiny.build.add(op, {tiny.build.add("Exp", {"x"})}); });
  for (const char* op : {"Add", "Div", "Max", "Min", "Mul", "Sub", "Sum"}) {
    cases.add(op, [op](TinyGraph& tiny) {
      const std::string column = tiny.build.add("Exp", {tiny.build.slice("x", 3, 0, 1)});
      return tiny.build.add(op, {"x", column});
    });
  }
  cases.add("Pow", [](TinyGraph& tiny) {
    return tiny.build.add("Pow", {tiny.build.add("Exp", {"x"}), tiny.build.scalar(0.4F)});
  });
  cases.add("Where", [](TinyGraph& tiny) {
    const std::string choice = tiny.build.add("Less", {tiny.weights({6, 8}), tiny.build.scalar(0)});
    return tiny.build.add("Where", {choice, "x", tiny.build.add("Exp", {"x"})});
  });
  cases.on_x("Pow", {Tensor::scalar(2.F)});
  cases.on_x("Cast", {}, {{"to", 1}});
  cases.on_x("Clip", {Tensor::scalar(-0.5F), Tensor::scalar(0.3F)});
  cases.on_x("PRelu", {cases.noise({4, 1, 1})});
  cases.on_x("BatchNormalization",
             {cases.noise({4}), cases.noise({4}), cases.noise({4}), Tensor::list<float>({1, 2, 3, 4})});
}

void add_linear(Cases& cases) {
  for (const Attributes& attributes : std::vector<Attributes>{{},
                                                              {{"group", 2}},
                                                              {{"group", 4}},
                                                              {{"strides", Ints{2, 2}}},
                                                              {{"dilations", Ints{2, 1}}},
                                                              {{"pads", Ints{0, 1, 2, 0}}},
                                                              {{"strides", Ints{3, 2}}, {"pads", Ints{0, 0, 0, 0}}},
                                                              {{"strides", Ints{2, 2}}, {"auto_pad", "SAME_UPPER"}}})
    cases.add("Conv", [attributes](TinyGraph& tiny) { return tiny.conv("x", 4, 8, 3, attributes); });
  cases.add("Conv", [](TinyGraph& tiny) {  // A tracker's correlation, whose filters vary.
    const std::string window = tiny.build.slice(tiny.build.slice("x", 2, 0, 3), 3, 1, 4);
    return tiny.build.add("Conv", {"x", tiny.build.reshape(window, {8, 1, 3, 3})}, {{"group", 4}});
  });
  for (const std::int64_t kernel : {1, 3}) {  // Filters that vary, in one group, as in training.
    for (const std::int64_t stride : {1, 2}) {
      cases.add("Conv", [=](TinyGraph& tiny) {
        const std::string window = tiny.build.slice(tiny.build.slice("x", 2, 0, kernel), 3, 1, 1 + kernel);
        return tiny.build.add("Conv", {"x", window}, {{"strides", Ints(2, stride)}, {"pads", Ints(4, kernel / 2)}});
      });
    }
  }
  cases.on_x("ConvTranspose", {cases.noise({4, 3, 2, 2})}, {{"strides", Ints{2, 2}}});
  cases.on_x("MatMul", {cases.noise({8})});
  cases.add("MatMul",
            [](TinyGraph& tiny) { return tiny.build.add("MatMul", {"x", tiny.build.transpose("x", {0, 1, 3, 2})}); });
  for (const std::int64_t is_turned : {0, 1}) {
    cases.add("Gemm", [is_turned](TinyGraph& tiny) {
      const std::string weights = tiny.build.reshape("x", is_turned != 0 ? Shape{8, 48} : Shape{48, 8});
      const std::string bias = tiny.build.slice(tiny.build.reshape("x", {-1}), 0, 0, 8);
      return tiny.build.add("Gemm", {tiny.weights({5, 48}), weights, bias}, {{"transB", is_turned}, {"beta", 2.F}});
    });
  }
  cases.add("Gemm", [](TinyGraph& tiny) {
    return tiny.build.add("Gemm", {tiny.build.reshape("x", {-1, 8}), tiny.weights({5, 8})},
                          {{"transB", 1}, {"alpha", 2.F}});
  });
}

void add_moves(Cases& cases) {
  cases.add("Concat", [](TinyGraph& tiny) { return tiny.build.concat({tiny.build.add("Exp", {"x"}), "x"}, 1); });
  cases.add("Split", [](TinyGraph& tiny) { return tiny.split("x", 1, {1, 3})[1]; });
  cases.add("Squeeze", [](TinyGraph& tiny) { return tiny.build.add("Squeeze", {tiny.build.slice("x", 1, 2, 3)}); });
  cases.add("TopK", [](TinyGraph& tiny) {
    tiny.build.add({"TopK", {"x", tiny.build.integers({2})}, {"best", "where"}});
    return "best";
  });
  cases.on_x("DepthToSpace", {}, {{"blocksize", 2}});
  cases.on_x("SpaceToDepth", {}, {{"blocksize", 2}});
  cases.on_x("Expand", {ints({3, 1, 1, 1, 1})});
  cases.on_x("Flatten");
  cases.on_x("Gather", {ints({3, 3, 0})}, {{"axis", 1}});
  cases.on_x("GatherElements", {Tensor({1, 1, 1, 3}, Ints{7, 7, 2})}, {{"axis", 3}});
  cases.on_x("GatherND", {Tensor({2, 2}, Ints{1, 3, 0, 2})});
  cases.on_x("MaxPool", {}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
  cases.on_x("Pad", {ints({0, 0, 1, 2, 0, 0, 2, 1})}, {{"mode", "reflect"}});
  cases.on_x("Reshape", {ints({8, -1})});
  cases.on_x("Slice", {ints({2}), ints({6}), ints({3})});
  cases.on_x("Slice", {ints({1}), ints({8}), ints({3}), ints({2})});
  cases.on_x("Tile", {ints({1, 2, 1, 1})});
  cases.on_x("Transpose");
  cases.on_x("Transpose", {}, {{"perm", Ints{0, 2, 3, 1}}});
  cases.on_x("Unsqueeze", {ints({1})});
}

void add_reductions(Cases& cases) {
  for (const char* op : {"GlobalAveragePool", "GlobalMaxPool", "Softmax"}) cases.on_x(op);
  for (const char* op : {"ReduceMax", "ReduceMean", "ReduceMin"})
    cases.on_x(op, {}, {{"axes", Ints{1, -1}}, {"keepdims", 0}});
  cases.on_x("ReduceSum", {ints({2})});
  cases.on_x("LayerNormalization", {cases.noise({8}), cases.noise({8})});
  cases.on_x("InstanceNormalization", {cases.noise({4}), cases.noise({4})});
  for (const std::int64_t counts_padding : {0, 1})
    cases.on_x("AveragePool", {},
               {{"kernel_shape", Ints{3, 3}},
                {"pads", Ints{1, 1, 1, 1}},
                {"strides", Ints{2, 1}},
                {"count_include_pad", counts_padding}});
  const Tensor omitted(DType::float32, {0});
  for (const Attributes& attributes :
       std::vector<Attributes>{{},
                               {{"mode", "linear"}},
                               {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}},
                               {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}}) {
    cases.on_x("Resize", {omitted, Tensor::list<float>({1, 1, 2, 2})}, attributes);
    cases.on_x("Resize", {omitted, omitted, ints({2, 4, 9, 5})}, attributes);
  }
}

TEST(Backward, EveryRuleAgreesWithFiniteDifferences) {
  Cases cases;
  for (const auto add : {add_elementwise, add_linear, add_moves, add_reductions}) add(cases);
  for (const auto& [op, rule] : all_rules()) EXPECT_TRUE(cases.bodies.contains(op)) << op;
  for (const auto& [op, body] : cases.bodies) {
    SCOPED_TRACE(op);
    expect_true_gradient(op, body);
  }
}

TEST(Backward, StopsAtAnOperatorWithoutARuleAndSaysSo) {
  TinyGraph tiny({1, 4});
  const std::string output = tiny.build.add("Add", {tiny.build.add("Atan", {"x"}), tiny.build.add("Floor", {"x"})});
  const Graph graph = tiny.finish({output});
  const Backward backward = make_backward(graph, trace_shapes(graph, tiny.sample()), {output}, {"x"});
  EXPECT_THAT(backward.gradients, testing::IsEmpty());
  EXPECT_THAT(backward.stops, testing::ElementsAre("Atan"));
}

}  // namespace
}  // namespace detquant::fixtures
