#include "algorithms/gptq/kernels/triangular.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithms/gptq/kernels/triangular.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace detquant::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The products of one list with four others.
std::array<float, 4> dots(const float* shared, const std::array<float*, 4>& rows, std::size_t length) {
  const hn::ScalableTag<float> floats;
  const std::size_t lanes = hn::Lanes(floats);
  auto s0 = hn::Zero(floats), s1 = s0, s2 = s0, s3 = s0, t0 = s0, t1 = s0, t2 = s0, t3 = s0;
  const auto add = [&](const auto& load, auto& a, auto& b, auto& c, auto& d) HWY_ATTR {
    const auto values = load(shared);
    a = hn::MulAdd(values, load(rows[0]), a);
    b = hn::MulAdd(values, load(rows[1]), b);
    c = hn::MulAdd(values, load(rows[2]), c);
    d = hn::MulAdd(values, load(rows[3]), d);
  };
  std::size_t at = 0;
  for (; at + 2 * lanes <= length; at += 2 * lanes) {
    add([&](const float* row) HWY_ATTR { return hn::LoadU(floats, row + at); }, s0, s1, s2, s3);
    add([&](const float* row) HWY_ATTR { return hn::LoadU(floats, row + at + lanes); }, t0, t1, t2, t3);
  }
  for (; at < length; at += lanes)
    add([&](const float* row) HWY_ATTR { return hn::LoadN(floats, row + at, length - at); }, s0, s1, s2, s3);
  const auto sum = [&](auto one, auto other) HWY_ATTR { return hn::ReduceSum(floats, hn::Add(one, other)); };
  return {sum(s0, t0), sum(s1, t1), sum(s2, t2), sum(s3, t3)};
}

/// Forward substitution on columns [first, last) of rows [top, bottom), whose earlier columns are done.
void substitute(const Matrix<float>& lower, Matrix<float>& rows, std::size_t top, std::size_t bottom, std::size_t first,
                std::size_t last) {
  for (std::size_t column = first; column < last; ++column) {
    for (std::size_t row = top; row < bottom; row += 4) {
      const auto clamped = [&](std::size_t offset) { return rows[std::min(row + offset, bottom - 1)]; };
      const std::array four{clamped(0), clamped(1), clamped(2), clamped(3)};
      const std::array<float, 4> known = dots(lower[column], four, column);
      for (std::size_t at = 0; at < std::min<std::size_t>(4, bottom - row); ++at)
        four[at][column] = (four[at][column] - known[at]) / lower[column][column];
    }
  }
}

void substitute_backward(const Matrix<float>& lower, Matrix<float>& rows, const Settle& settle) {
  const hn::ScalableTag<float> floats;
  const std::size_t lanes = hn::Lanes(floats);
  for (std::size_t column = lower.rows(); column-- > 0;) {
    const float* factors = lower[column];
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      float* open = rows[row];
      const float value = open[column] = settle(row, column, open[column] / factors[column]);
      std::size_t at = 0;
      for (; at + lanes <= column; at += lanes) {
        hn::StoreU(hn::NegMulAdd(hn::Set(floats, value), hn::LoadU(floats, factors + at), hn::LoadU(floats, open + at)),
                   floats, open + at);
      }
      for (; at < column; ++at) open[at] -= value * factors[at];
    }
  }
}

}  // namespace detquant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace detquant {

HWY_EXPORT(substitute);
HWY_EXPORT(substitute_backward);

void cholesky(Matrix<float>& matrix, const Workers& workers) {
  // Columns are factored in panels that stay in the cache, and the rows below are shared out in bands.
  constexpr std::size_t panel = 64;
  constexpr std::size_t band = 8;
  const std::size_t size = matrix.rows();
  for (std::size_t first = 0; first < size; first += panel) {
    const std::size_t last = std::min(size, first + panel);
    for (std::size_t column = first; column < last; ++column) {
      float* row = matrix[column];
      double rest = row[column];
      for (std::size_t at = 0; at < column; ++at) rest -= static_cast<double>(row[at]) * row[at];
      // Rounding must not turn a nearly dependent row into a root of a negative number.
      row[column] = static_cast<float>(std::sqrt(std::max(rest, 1e-6 * row[column])));
      HWY_DYNAMIC_DISPATCH(substitute)(matrix, matrix, column + 1, last, column, column + 1);
    }
    workers.for_each((size - last + band - 1) / band, [&](std::size_t task) {
      const std::size_t top = last + task * band;
      HWY_DYNAMIC_DISPATCH(substitute)(matrix, matrix, top, std::min(size, top + band), first, last);
    });
  }
}

void solve_forward(const Matrix<float>& lower, Matrix<float>& rows) {
  HWY_DYNAMIC_DISPATCH(substitute)(lower, rows, 0, rows.rows(), 0, lower.rows());
}

void solve_backward(const Matrix<float>& lower, Matrix<float>& rows, const Settle& settle) {
  HWY_DYNAMIC_DISPATCH(substitute_backward)(lower, rows, settle);
}

}  // namespace detquant
#endif
