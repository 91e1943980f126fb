#include "quant/plan.hpp"

#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::HasSubstr;
using PlanFile = InFolder;

TEST_F(PlanFile, NamesStayTextWhateverTheyHold) {
  const std::string name = "onnx::Conv \"1\": {#}\n\\ größer";
  const Plan plan{{{name, LayerPrecision::int8_gated, "a: b"}, {"758", LayerPrecision::float32, ""}},
                  {{"null", {-0.2783, 1.25e-7}}}};
  const Plan read = read_plan(put("plan.yaml", to_yaml(plan)));
  EXPECT_EQ(read.layers.at(0).layer, name);
  EXPECT_EQ(to_yaml(read), to_yaml(plan));
}

TEST_F(PlanFile, Version1AsAPersonTypesIt) {
  const Plan plan = read_plan(put("plan.yaml",
                                  "\xEF\xBB\xBFversion: 1\r\n\r\nlayers:\r\n  a: Float  # mine\r\n  b: {precision: "
                                  "int8-gated}\r\nranges:\r\n  a: [-1, 6.5]"));
  ASSERT_EQ(plan.layers.size(), 2);
  EXPECT_EQ(plan.layers[0].precision, LayerPrecision::float32);
  EXPECT_EQ(plan.layers[1].precision, LayerPrecision::int8_gated);
  EXPECT_EQ(plan.ranges.at(0).second.high, 6.5);
}

TEST_F(PlanFile, MistakesAreNamedWithTheirLine) {
  const auto refusal = [&](const std::string& text) { return refusal_of([&] { read_plan(put("plan.yaml", text)); }); };
  EXPECT_THAT(refusal(""), HasSubstr("plan.yaml: this is not a plan"));
  EXPECT_THAT(refusal("version: 2"), HasSubstr("a later detquant"));
  EXPECT_THAT(refusal("version: 1\nlayer: {}"), HasSubstr("line 2: unknown key 'layer'"));
  EXPECT_THAT(refusal("version: 1\nlayers: [a]"), HasSubstr("line 2: `layers` must hold"));
  EXPECT_THAT(refusal("version: 1\nlayers:\n  a: int4"), HasSubstr("line 3: the precision must be"));
  EXPECT_THAT(refusal("version: 1\nlayers:\n  a: int8\n  a: float"), HasSubstr("line 4: 'a' is listed twice"));
  EXPECT_THAT(refusal("version: 1\nlayers: {a: [}"), HasSubstr("line 2: this is not YAML"));
  for (const std::string range : {"[-0,5, 6,5]", "[1, 2]", "[0, 0]", "[-1, .inf]", "wide"}) {
    EXPECT_THAT(refusal("version: 1\nranges:\n  a: " + range), HasSubstr("line 3: a range is two numbers")) << range;
  }
}

}  // namespace
}  // namespace detquant::fixtures
