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

template <typename Words>
HWY_NOINLINE std::int32_t sum_of(Words words, hn::Vec<Words> lanes) {
  return hn::ReduceSum(words, lanes);
}

/// As many sums as the registers hold beside the values: AVX-512 has twice as many as the others.
constexpr std::size_t tile_columns = HWY_MAX_BYTES >= 64 ? 4 : 2;
using Rows = std::array<const std::int16_t*, 4>;

/// The products of four rows with `tile_columns` others: for each of those, the four.
std::array<std::int32_t, 16> tile(const Rows& rows, const Rows& others, std::size_t begin, std::size_t end) {
  const hn::CappedTag<std::int16_t, gram_alignment> shorts;
  const hn::Repartition<std::int32_t, decltype(shorts)> words;
  auto a0 = hn::Zero(words), a1 = a0, a2 = a0, a3 = a0, b0 = a0, b1 = a0, b2 = a0, b3 = a0;
  auto c0 = a0, c1 = a0, c2 = a0, c3 = a0, d0 = a0, d1 = a0, d2 = a0, d3 = a0;
  for (std::size_t at = begin; at < end; at += hn::Lanes(shorts)) {
    const auto load = [&](const std::int16_t* row) HWY_ATTR { return hn::LoadU(shorts, row + at); };
    const auto r0 = load(rows[0]), r1 = load(rows[1]), r2 = load(rows[2]), r3 = load(rows[3]);
    const auto add = [&](const std::int16_t* other, auto& s0, auto& s1, auto& s2, auto& s3) HWY_ATTR {
      const auto values = load(other);
      s0 = add_products(words, r0, values, s0);
      s1 = add_products(words, r1, values, s1);
      s2 = add_products(words, r2, values, s2);
      s3 = add_products(words, r3, values, s3);
    };
    add(others[0], a0, a1, a2, a3);
    add(others[1], b0, b1, b2, b3);
    if constexpr (tile_columns == 4) {
      add(others[2], c0, c1, c2, c3);
      add(others[3], d0, d1, d2, d3);
    }
  }
  // Summed as they are, GCC would keep a second copy of each in the loop, and run out of registers.
  const auto sum = [&](auto lanes) HWY_ATTR { return sum_of(words, lanes); };
  return {sum(a0), sum(a1), sum(a2), sum(a3), sum(b0), sum(b1), sum(b2), sum(b3),
          sum(c0), sum(c1), sum(c2), sum(c3), sum(d0), sum(d1), sum(d2), sum(d3)};
}

/// One block of the band's rows stays in the second cache while the other rows stream past it, a few at a time.
void gram_band(std::span<const std::int16_t* const> rows, std::size_t top, std::size_t bottom, std::size_t length,
               Matrix<double>& result) {
  // The longest run whose sum fits 32 bits.
  constexpr std::size_t block = 2048;
  static_assert(std::int64_t{gram_largest_product} * block <= std::numeric_limits<std::int32_t>::max());
  const std::size_t columns = std::min(result.columns(), bottom);
  const auto four = [&](std::size_t first, std::size_t limit) {
    Rows chosen{};
    for (std::size_t at = 0; at < chosen.size(); ++at) chosen[at] = rows[std::min(first + at, limit - 1)];
    return chosen;
  };
  for (std::size_t begin = 0; begin < length; begin += block) {
    for (std::size_t j = 0; j < columns; j += tile_columns) {
      for (std::size_t i = std::max(top, j / 4 * 4); i < bottom; i += 4) {
        const auto sums = tile(four(i, bottom), four(j, columns), begin, std::min(length, begin + block));
        for (std::size_t at = 0; at < 4 * tile_columns; ++at) {
          if (i + at % 4 < bottom && j + at / 4 < columns) result[i + at % 4][j + at / 4] += sums[at];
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
