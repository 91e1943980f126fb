#include "algorithms/gptq/kernels/gram.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/gptq/kernels/gram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The lanes get the products in any order. With VNNI it is one instruction, and the second sum stays 0.
template <typename Words, typename Shorts>
HWY_INLINE hn::Vec<Words> add_products(Words words, Shorts one, Shorts other, hn::Vec<Words> sums) {
  auto rest = hn::Zero(words);
  sums = hn::ReorderWidenMulAccumulate(words, one, other, sums, rest);
  return hn::Add(sums, rest);
}

/// The products of four rows with two, row by row.
std::array<std::int32_t, 8> tile(const std::array<const std::int16_t*, 6>& rows, std::size_t begin, std::size_t end) {
  const hn::CappedTag<std::int16_t, gram_alignment> shorts;
  const hn::Repartition<std::int32_t, decltype(shorts)> words;
  auto s00 = hn::Zero(words), s01 = s00, s10 = s00, s11 = s00, s20 = s00, s21 = s00, s30 = s00, s31 = s00;
  for (std::size_t at = begin; at < end; at += hn::Lanes(shorts)) {
    const auto left = hn::LoadU(shorts, rows[4] + at);
    const auto right = hn::LoadU(shorts, rows[5] + at);
    const auto add_row = [&](const std::int16_t* row, auto& with_left, auto& with_right) HWY_ATTR {
      const auto values = hn::LoadU(shorts, row + at);
      with_left = add_products(words, values, left, with_left);
      with_right = add_products(words, values, right, with_right);
    };
    add_row(rows[0], s00, s01);
    add_row(rows[1], s10, s11);
    add_row(rows[2], s20, s21);
    add_row(rows[3], s30, s31);
  }
  const auto sum = [&](auto lanes) HWY_ATTR { return hn::ReduceSum(words, lanes); };
  return {sum(s00), sum(s01), sum(s10), sum(s11), sum(s20), sum(s21), sum(s30), sum(s31)};
}

/// One block of the band's rows stays in the second cache while the other rows stream past it, two at a time.
void gram_band(std::span<const std::int16_t* const> rows, std::size_t top, std::size_t bottom, std::size_t length,
               Matrix<double>& result) {
  // The longest run whose sum fits 32 bits.
  constexpr std::size_t block = 2048;
  static_assert(std::int64_t{gram_largest_product} * block <= std::numeric_limits<std::int32_t>::max());
  const std::size_t columns = std::min(result.columns(), bottom);
  const auto row = [&](std::size_t index, std::size_t limit) { return rows[std::min(index, limit - 1)]; };
  for (std::size_t begin = 0; begin < length; begin += block) {
    for (std::size_t j = 0; j < columns; j += 2) {
      for (std::size_t i = std::max(top, j / 4 * 4); i < bottom; i += 4) {
        const auto sums = tile({row(i, bottom), row(i + 1, bottom), row(i + 2, bottom), row(i + 3, bottom),
                                row(j, columns), row(j + 1, columns)},
                               begin, std::min(length, begin + block));
        for (std::size_t at = 0; at < sums.size(); ++at) {
          if (i + at / 2 < bottom && j + at % 2 < columns) result[i + at / 2][j + at % 2] += sums[at];
        }
      }
    }
  }
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(gram_band);

Matrix<double> gram(std::span<const std::int16_t* const> rows, std::size_t columns, std::size_t length,
                    const Workers& workers) {
  // A block of this many rows stays in the second-level cache.
  constexpr std::size_t band = 48;
  Matrix<double> result(rows.size(), columns);
  const std::size_t bands = (rows.size() + band - 1) / band;
  workers.for_each(bands, [&](std::size_t task) {
    const std::size_t top = (bands - 1 - task) * band;  // The widest first.
    HWY_DYNAMIC_DISPATCH(gram_band)(rows, top, std::min(rows.size(), top + band), length, result);
  });
  return result;
}

}  // namespace detquant
#endif
