#include "execute/parts.hpp"

#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

TEST(Parts, GiveTheWholeGraphsValuesAndHoldOnlyWhatIsStillRead) {
  TinyGraph tiny({1, 4, 6, 6});
  const std::string first = tiny.conv("x", 4, 4);
  const std::string active = tiny.swish(first);
  const std::string second = tiny.conv(active, 4, 4, 3);
  const std::string sum = tiny.build.add("Add", {second, active});
  const Graph graph = tiny.finish({sum});
  const Trace whole = trace(graph, tiny.sample(), [](const std::string&, const Tensor&) { return true; });
  const std::vector<Names> results{{first}, {second}, {sum}};

  for (const bool recomputes : {false, true}) {
    const NameSet recomputed = recomputes ? NameSet{active} : NameSet{};
    const PartSessions parts(cut_into_parts(graph, whole.shapes, results, {"x"}, recomputed), {});
    Tensors values = tiny.sample();
    parts.run(values, results.size(), [&](std::size_t part) {
      const std::string& name = results[part].front();
      EXPECT_THAT(values.at(name).floats(),
                  testing::Pointwise(testing::FloatNear(1e-5F), whole.values.at(name).floats()));
    });
    EXPECT_FALSE(values.contains("x"));
    EXPECT_EQ(values.contains(first), recomputes);
    EXPECT_EQ(values.contains(active), !recomputes);
  }
}

TEST(Trace, CarriesASequenceAcrossItsRuns) {
  TinyGraph tiny({1, 4});
  const std::string sequence = tiny.build.add("SequenceConstruct", {tiny.build.add("Exp", {"x"})});
  std::string chain = tiny.build.add("SequenceAt", {sequence, tiny.build.integer(0)});
  for (int node = 0; node < 30; ++node) chain = tiny.build.add("Neg", {chain});
  const std::string output =
      tiny.build.add("ConcatFromSequence", {tiny.build.add("SequenceInsert", {sequence, chain})}, {{"axis", 0}});
  const Graph graph = tiny.finish({output});
  EXPECT_EQ(trace_values(graph, tiny.sample()).at(output).floats(), run_once(graph, tiny.sample()).at(output).floats());
}

}  // namespace
}  // namespace detquant::fixtures
