// Times each of the fit's inner loops beside a plain loop that does the same, on one thread.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <numeric>

#include "algorithms/gptq/kernels/gram.hpp"
#include "algorithms/gptq/kernels/patches.hpp"
#include "algorithms/gptq/kernels/triangular.hpp"
#include "calibrate/kernels/histogram.hpp"
#include "calibrate/kernels/range_error.hpp"
#include "core/random.hpp"

namespace detquant {
namespace {

/// Each returns a number that depends on all its work, so that the two can be compared and neither is optimised away.
using Kernel = std::function<double()>;

const Workers one_thread({.threads = 1});

void compare(const char* name, const Kernel& ours, const Kernel& plain) {
  std::array<double, 2> best{INFINITY, INFINITY};
  std::array<double, 2> results{};
  for (int round = 0; round < 14; ++round) {
    const auto start = std::chrono::steady_clock::now();
    results[round % 2] = round % 2 == 0 ? ours() : plain();
    best[round % 2] = std::min(
        best[round % 2], std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  const bool same = std::abs(results[0] - results[1]) <= 1e-3 * std::abs(results[1]);
  fmt::println("| {} | {:.2f} | {:.2f} | {:.1f}{} |", name, best[0], best[1], best[1] / best[0],
               same ? "" : " (RESULTS DIFFER)");
}

template <typename T>
std::vector<T> random_values(std::size_t count, double low, double high) {
  Random random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(low + (high - low) * random.unit());
  return values;
}

void patches() {
  constexpr std::size_t area = 6400;
  const auto codes = random_values<std::uint8_t>(128 * area, 0, 256);
  auto offsets = random_values<std::int32_t>(256, -100, area);
  std::vector<std::int16_t> out(offsets.size());
  const auto over_planes = [&](const auto& gather) {
    double total = 0;
    for (std::size_t row = 0; row < 128 * 90; ++row) {
      gather(row / 90 * area);
      total += out[row % out.size()];
    }
    return total;
  };
  const auto plain = [&](std::size_t first) {
    std::ranges::transform(offsets, out.begin(), [&](std::int32_t at) { return at < 0 ? 0 : codes[first + at] - 9; });
  };
  compare(
      "patch gathering",
      [&] { return over_planes([&](std::size_t first) { gather_centred(codes, first, offsets, 9, out.data()); }); },
      [&] { return over_planes(plain); });
}

void gram_matrix() {
  constexpr std::size_t size = 288;
  constexpr std::size_t length = 8224;
  const auto values = random_values<std::int16_t>(size * length, -20, 235);
  std::vector<const std::int16_t*> rows;
  for (std::size_t row = 0; row < size; ++row) rows.push_back(&values[row * length]);
  const auto lower_sum = [&](const auto& entry) {
    double total = 0;
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t column = 0; column <= row; ++column) total += entry(row, column);
    }
    return total;
  };
  compare(
      "Gram matrix",
      [&] {
        return lower_sum([sums = gram(rows, size, length, one_thread)](std::size_t row, std::size_t column) {
          return sums[row][column];
        });
      },
      [&] {
        return lower_sum([&](std::size_t row, std::size_t column) {
          return std::inner_product(rows[row], rows[row] + length, rows[column], 0);
        });
      });
}

void histograms() {
  const auto values = random_values<float>(1U << 21U, -2, 6);
  const auto ours = [&] {
    Histogram histogram;
    histogram.add(values, {});
    return histogram.counts[Histogram::side_bins + 170] + histogram.high - histogram.low;
  };
  const auto plain = [&] {
    Histogram histogram;
    for (const float value : values) {
      const int rank = std::clamp(static_cast<int>(std::bit_cast<std::uint32_t>(std::abs(value)) >> 20U) - 856, 0, 319);
      histogram.counts[value < 0 ? 319 - rank : 320 + rank] += 1;
      histogram.low = std::min(histogram.low, value);
      histogram.high = std::max(histogram.high, value);
    }
    return histogram.counts[Histogram::side_bins + 170] + histogram.high - histogram.low;
  };
  compare("histogram", ours, plain);
}

void range_search() {
  auto values = random_values<float>(168, -8, 20);
  std::ranges::sort(values);
  const auto weights = random_values<float>(values.size(), 0, 1);
  const WeightedValues channel{values, values, weights, weights};
  const auto over_steps = [&](const auto& error) {
    double total = 0;
    for (int index = 1; index <= 20000; ++index) {
      const float step = 5e-6F * static_cast<float>(index);
      total += error(channel, RangeEnd{-60 * step, -60 * step}, RangeEnd{195 * step, 195 * step}, step);
    }
    return total;
  };
  const auto plain = [](const WeightedValues& points, RangeEnd low, RangeEnd high, float step) {
    float total = 0;
    for (std::size_t at = 0; at < points.values.size(); ++at) {
      const float value = points.values[at];
      const float lost = value < low.value ? points.effects[at] - low.effect
                                           : (value > high.value ? points.effects[at] - high.effect : 0);
      total +=
          points.weights[at] * lost * lost + points.rounding_weights[at] * std::min(value * value, step * step / 12);
    }
    return total;
  };
  compare("range search", [&] { return over_steps(range_error); }, [&] { return over_steps(plain); });
}

void plain_cholesky(Matrix<float>& matrix) {
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const float rest =
          matrix[row][column] - std::inner_product(matrix[row], matrix[row] + column, matrix[column], 0.F);
      matrix[row][column] = row == column ? std::sqrt(rest) : rest / matrix[column][column];
    }
  }
}

void plain_backward(const Matrix<float>& lower, Matrix<float>& rows, const Settle& settle) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t column = lower.rows(); column-- > 0;) {
      const float value = rows[row][column] = settle(row, column, rows[row][column] / lower[column][column]);
      for (std::size_t at = 0; at < column; ++at) rows[row][at] -= value * lower[column][at];
    }
  }
}

void factor_and_round() {
  constexpr std::size_t size = 1152;
  Matrix<float> matrix(size, size);
  std::ranges::copy(random_values<float>(size * size, -1, 1), matrix[0]);
  for (std::size_t row = 0; row < size; ++row) matrix[row][row] = size;
  const auto factored = [&](const auto& factor) {
    Matrix<float> lower = matrix;
    factor(lower);
    return lower[size - 1][size - 1] + lower[size - 1][size - 2];
  };
  compare(
      "Cholesky factor", [&] { return factored([](Matrix<float>& lower) { cholesky(lower, one_thread); }); },
      [&] { return factored(plain_cholesky); });

  cholesky(matrix, one_thread);
  const auto rounded = [&](const auto& solve) {
    Matrix<float> rows(8, size);
    std::ranges::copy(random_values<float>(8 * size, 0, 3000), rows[0]);
    solve(matrix, rows, [](std::size_t, std::size_t, float best) { return std::nearbyint(best); });
    return std::accumulate(rows[0], rows[0] + 8 * size, 0.0);
  };
  compare("rounding with feedback", [&] { return rounded(solve_backward); }, [&] { return rounded(plain_backward); });
}

}  // namespace
}  // namespace detquant

int main() {
  fmt::println("| Kernel | ours, ms | plain loop, ms | speed-up |\n|---|---:|---:|---:|");
  detquant::patches();
  detquant::gram_matrix();
  detquant::histograms();
  detquant::range_search();
  detquant::factor_and_round();
}
