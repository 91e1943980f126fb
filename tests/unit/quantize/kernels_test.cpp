#include <hwy/targets.h>

#include <numeric>

#include "algorithms/gptq/kernels/gram.hpp"
#include "algorithms/gptq/kernels/patches.hpp"
#include "algorithms/gptq/kernels/triangular.hpp"
#include "calibrate/kernels/histogram.hpp"
#include "calibrate/kernels/range_error.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

/// Each test runs once for each instruction set that this CPU has.
class Kernels : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam() | HWY_STATIC_TARGET); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Random random{1};
  Workers workers{{.threads = 2}};
};

TEST_P(Kernels, AHistogramPutsEachValueNearItsBinsCentre) {
  for (const float value : {-3000.F, -0.7F, 1e-4F, 1.F, 5.3F, 1e9F}) {
    Histogram histogram;
    ASSERT_TRUE(histogram.add(std::vector(259, value), std::vector(259, 2.F)));
    const std::size_t bin = std::ranges::max_element(histogram.counts) - histogram.counts.begin();
    EXPECT_EQ(histogram.counts[bin], 259);
    EXPECT_EQ(histogram.weights[bin], 4 * 259);
    EXPECT_NEAR(histogram.centre(bin), value, std::abs(value) / 16);
    EXPECT_EQ(histogram.low + histogram.high, value);
  }
}

TEST_P(Kernels, AHistogramNoticesWhatIsNotFinite) {
  EXPECT_FALSE(Histogram().add(std::vector{1.F, NAN}, {}));
  EXPECT_FALSE(Histogram().add(std::vector{-INFINITY, 1.F}, {}));
}

TEST_P(Kernels, RangeErrorAddsClippingToRounding) {
  const WeightedValues channel{{-9, 0.01F, 2, 7}, {-1, 0, 2, 7}, {3, 1, 1, 2}, {0, 10, 1, 0}};
  EXPECT_NEAR(range_error(channel, {-4, -0.5F}, {5, 5}, 0.6F), 3 * 0.25 + 10 * 1e-4 + 0.03 + 2 * 4, 1e-5);
}

TEST_P(Kernels, GatheringReachesTheLastCodeAndPads) {
  std::vector<std::uint8_t> codes(700);
  std::ranges::generate(codes, [&] { return random.below(256); });
  std::vector<std::int32_t> offsets(641);
  std::iota(offsets.begin(), offsets.end(), -1);
  std::vector<std::int16_t> out(offsets.size());
  gather_centred(codes, 60, offsets, 220, out.data());
  EXPECT_EQ(out[0], 0);
  for (int at = 1; at < 641; ++at) ASSERT_EQ(out[at], codes[59 + at] - 220) << at;
}

TEST_P(Kernels, AGramMatrixIsExactPast32Bits) {
  constexpr std::size_t length = 157 * gram_alignment;
  constexpr std::size_t columns = 51;
  Matrix<std::int16_t> values(55, length);
  std::vector<const std::int16_t*> rows;
  for (std::size_t row = 0; row < values.rows(); ++row) {
    std::generate_n(values[row], length, [&] { return (row < columns ? 255 : 4096) - random.below(20); });
    rows.push_back(values[row]);
  }
  const Matrix<double> sums = gram(rows, columns, length, workers);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < std::min(columns, row + 1); ++column) {
      ASSERT_EQ(sums[row][column], std::inner_product(rows[row], rows[row] + length, rows[column], 0.0));
    }
  }
}

TEST_P(Kernels, FactoringAndSubstitutingSolveASystem) {
  constexpr std::size_t size = 141;
  Matrix<float> matrix(size, size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column < row; ++column)
      matrix[row][column] = matrix[column][row] = static_cast<float>(random.unit());
    matrix[row][row] = 30;
  }
  const std::vector<float> answers = random_tensor({5, size}, random).floats();
  Matrix<float> rows(5, size);
  for (std::size_t at = 0; at < answers.size(); ++at)
    rows[0][at] = std::inner_product(matrix[at % size], matrix[at % size] + size, &answers[at / size * size], 0.F);
  cholesky(matrix, workers);
  solve_forward(matrix, rows);
  solve_backward(matrix, rows, [](std::size_t, std::size_t, float best) { return best; });
  EXPECT_THAT(std::vector(rows[0], rows[0] + answers.size()), testing::Pointwise(testing::FloatNear(1e-4F), answers));
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()));

}  // namespace
}  // namespace detquant::fixtures
