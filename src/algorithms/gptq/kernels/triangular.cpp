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

/// The columns that are settled before the earlier ones hear of them. It is a multiple of any vector's lanes.
constexpr std::size_t backward_panel = 16;

/// Takes the settled columns [first, last) out of all earlier ones, for eight rows from `top`.
void subtract_panel(const Matrix<float>& lower, Matrix<float>& rows, std::size_t top, std::size_t first,
                    std::size_t last) {
  const hn::CappedTag<float, backward_panel> floats;
  std::array<float*, 8> open{};
  for (std::size_t row = 0; row < open.size(); ++row) open[row] = rows[std::min(top + row, rows.rows() - 1)];
  for (std::size_t at = 0; at < first; at += hn::Lanes(floats)) {
    const auto load = [&](std::size_t row) HWY_ATTR { return hn::LoadU(floats, open[row] + at); };
    auto s0 = load(0), s1 = load(1), s2 = load(2), s3 = load(3), s4 = load(4), s5 = load(5), s6 = load(6), s7 = load(7);
    const auto for_each_row = [&](const auto& act) HWY_ATTR {
      act(0, s0), act(1, s1), act(2, s2), act(3, s3), act(4, s4), act(5, s5), act(6, s6), act(7, s7);
    };
    for (std::size_t column = last; column-- > first;) {
      const auto factors = hn::LoadU(floats, lower[column] + at);
      for_each_row([&](std::size_t row, auto& sum)
                       HWY_ATTR { sum = hn::NegMulAdd(hn::Set(floats, open[row][column]), factors, sum); });
    }
    for_each_row([&](std::size_t row, const auto& sum) HWY_ATTR { hn::StoreU(sum, floats, open[row] + at); });
  }
}

void substitute_backward(const Matrix<float>& lower, Matrix<float>& rows, const Settle& settle) {
  for (std::size_t last = lower.rows(); last > 0;) {
    const std::size_t first = (last - 1) / backward_panel * backward_panel;
    for (std::size_t column = last; column-- > first;) {
      const float* factors = lower[column];
      for (std::size_t row = 0; row < rows.rows(); ++row) {
        float* open = rows[row];
        const float value = open[column] = settle(row, column, open[column] / factors[column]);
        for (std::size_t at = first; at < column; ++at) open[at] -= value * factors[at];
      }
    }
    for (std::size_t top = 0; top < rows.rows(); top += 8) subtract_panel(lower, rows, top, first, last);
    last = first;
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
