// Every reader on its fuzzing seeds, with seeded damage, and on one input for each kind of fault that it has had.
#include <gmock/gmock.h>

#include "core/files.hpp"
#include "fuzz/targets/damage.hpp"
#include "fuzz/targets/target.hpp"

namespace detquant {
namespace {

class EveryReader : public testing::TestWithParam<fuzz::Target> {
 protected:
  ScratchFolder folder;
};

TEST_P(EveryReader, AcceptsItsSeeds) {
  for (const std::string& seed : GetParam().seeds) EXPECT_EQ(try_reading(GetParam(), seed, folder.path()), "");
}

TEST_P(EveryReader, AcceptsDamagedInputOrRefusesItByName) {
  Random random(1);
  for (const std::string& seed : GetParam().seeds) {
    for (int round = 0; round < 100; ++round) {
      const std::string bytes = fuzz::with_damage(seed, random);
      EXPECT_NO_THROW(try_reading(GetParam(), bytes, folder.path())) << testing::PrintToString(bytes);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryReader, testing::ValuesIn(fuzz::all_targets()),
                         [](const auto& test) { return test.param.name; });

std::string refusal_by(const fuzz::Target& target, const std::string& bytes) {
  return try_reading(target, bytes, ScratchFolder().path());
}

std::string many_times(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(TfliteFaults, OperandsAtTheEndOfTheirRangeDoNotOverflow) {
  EXPECT_EQ(refusal_by(fuzz::tflite_target(), "SLICE f2 l1=9223372036854775807 l1=1 > f1"), "");
}

TEST(TfliteFaults, ATensorIsMadeOnce) {
  EXPECT_THAT(
      refusal_by(fuzz::tflite_target(), "RELU f2 > f2\nDEQUANTIZE f2,2,2=1 > @1\nGATHER @1 i1=0 > f2,2,1 axis:2"),
      testing::HasSubstr("something else has made it already"));
}

TEST(TfliteFaults, IndicesOfAnOddTypeAreRefusedByName) {
  EXPECT_THAT(refusal_by(fuzz::tflite_target(), "TRANSPOSE f2 w1=0 > f2"), testing::HasSubstr("'t1' holds int16"));
}

TEST(TfliteFaults, OneConstantCannotStandForAnyNumber) {
  EXPECT_THAT(refusal_by(fuzz::tflite_target(), "RELU l4096=1 > l4096\nADD_N" + many_times(" @0", 10'000) + " > f4096"),
              testing::HasSubstr("over the limit of 8 times its size plus 256 MiB"));
}

TEST(LabelFaults, ABoxHasAFiniteArea) {
  EXPECT_THAT(refusal_by(fuzz::labels_target(),
                         R"(c0{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "cat"}],)"
                         R"("annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1e308, 1e308]}]})"),
              testing::HasSubstr("must hold numbers under"));
  EXPECT_THAT(refusal_by(fuzz::labels_target(),
                         "v0<annotation><object><bndbox><xmin>-1e308</xmin></bndbox></object></annotation>"),
              testing::HasSubstr("<xmin> must be under"));
}

}  // namespace
}  // namespace detquant
