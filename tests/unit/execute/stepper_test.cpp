#include "execute/stepper.hpp"

#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

class Stepping : public testing::TestWithParam<std::size_t> {};

TEST_P(Stepping, GivesTheWholeGraphsValuesWithinItsBudget) {
  TinyGraph tiny({1, 4, 6, 6});
  const std::string first = tiny.swish(tiny.conv("x", 4, 8));
  const std::string second = tiny.conv(first, 8, 8, 3);
  const std::string last = tiny.build.add("Add", {first, second});
  Graph graph = tiny.finish({last});
  const Samples samples{3, [&](std::size_t index) { return tiny.sample(index); }};
  ActivationCache cache(GetParam());
  const Workers workers;
  Stepper stepper(graph, {first, last}, samples, cache, workers);

  stepper.advance_to(first);
  EXPECT_LE(cache.bytes_in_memory(), GetParam());
  graph.constants.at(Links(graph).producer(second)->inputs[1]) = random_tensor({8, 8, 3, 3}, tiny.random);
  std::vector<CachedTensor> values = stepper.advance_to(last);
  for (std::size_t index = 0; index < samples.count; ++index) {
    EXPECT_THAT(values[index]().floats(),
                testing::Pointwise(testing::FloatNear(1e-4F), run_once(graph, tiny.sample(index)).at(last).floats()));
  }
  values.clear();
  EXPECT_EQ(cache.bytes_in_memory(), 0);
}

INSTANTIATE_TEST_SUITE_P(Budgets, Stepping, testing::Values(0, 2000, 1000000));

}  // namespace
}  // namespace detquant::fixtures
