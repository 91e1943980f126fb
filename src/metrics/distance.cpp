#include "metrics/distance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "data/box.hpp"

namespace detquant {
namespace {

constexpr std::size_t rows_compared = 25;  // The best candidates become detections; the rest are background.

struct CandidateRows {
  std::span<const float> corners;
  std::span<const float> scores;
  std::size_t classes;

  CandidateRows(const Tensor& boxes, const Tensor& all_scores)
      : corners(boxes.values<float>()), scores(all_scores.values<float>()), classes(all_scores.shape().back()) {}

  std::size_t count() const { return corners.size() / 4; }
  Box box(std::size_t row) const {
    return {corners[4 * row], corners[4 * row + 1], corners[4 * row + 2], corners[4 * row + 3]};
  }
  std::span<const float> scores_of(std::size_t row) const { return scores.subspan(row * classes, classes); }

  std::vector<std::size_t> best() const {
    std::vector<float> tops(count());
    for (std::size_t row = 0; row < count(); ++row) {
      for (const float score : scores_of(row)) tops[row] = score > tops[row] ? score : tops[row];
    }
    std::vector<std::size_t> rows(count());
    std::iota(rows.begin(), rows.end(), 0);
    const std::size_t taken = std::min(rows_compared, count());
    std::ranges::partial_sort(rows, rows.begin() + taken, std::greater(), [&](std::size_t row) { return tops[row]; });
    rows.resize(taken);
    return rows;
  }

  std::size_t nearest(const Box& wanted) const {
    std::pair<double, std::size_t> found;
    for (std::size_t row = 0; row < count(); ++row) found = std::max(found, {iou(box(row), wanted), row});
    return found.second;
  }
};

/// Two conversions may list the same candidates in another order: by anchor, or by cell.
bool in_same_order(const CandidateRows& one, const CandidateRows& other, const std::vector<std::size_t>& rows) {
  if (one.count() != other.count()) return false;
  const auto moved = [&](std::size_t row) {
    return iou(one.box(row), other.box(row)) < 0.3 && iou(one.box(row), other.box(other.nearest(one.box(row)))) > 0.95;
  };
  return 2 * static_cast<std::size_t>(std::ranges::count_if(rows, moved)) <= rows.size();
}

double squared_side_error(const Box& wanted, const Box& got) {
  const double width = std::max(1.0, wanted.side(0));
  const double height = std::max(1.0, wanted.side(1));
  const double across = std::pow(got.left - wanted.left, 2) + std::pow(got.right - wanted.right, 2);
  const double down = std::pow(got.top - wanted.top, 2) + std::pow(got.bottom - wanted.bottom, 2);
  return std::fmin(1, across / (width * width) + down / (height * height));
}

}  // namespace

double relative_error(std::span<const float> got, std::span<const float> wanted, std::size_t step) {
  if (got.size() != wanted.size()) return endless_error;
  double count = 0;
  double sum = 0;
  double squares = 0;
  double error = 0;
  for (std::size_t index = 0; index < got.size(); index += step) {
    const double value = wanted[index];
    if (!std::isfinite(value) && !std::isfinite(got[index])) continue;
    count += 1;
    sum += value;
    squares += value * value;
    error += (got[index] - value) * (got[index] - value);
  }
  if (error == 0) return 0;
  // A tensor that hardly varies is judged by its size.
  return std::fmin(endless_error, std::sqrt(error / std::max(squares - sum * sum / count, 1e-4 * squares)));
}

std::size_t sampling_step(std::size_t size, std::size_t count) {
  std::size_t step = std::max<std::size_t>(1, size / count);
  while (size > 0 && std::gcd(step, size) != 1) ++step;
  return step;
}

void Change::add_candidates(const Tensor& boxes, const Tensor& scores, const Tensor& other_boxes,
                            const Tensor& other_scores, const Likeness& likeness) {
  const CandidateRows reference(boxes, scores);
  const CandidateRows other(other_boxes, other_scores);
  if (reference.count() == 0 || other.count() == 0) return;
  const std::vector<std::size_t> best = reference.best();
  const bool same_order = in_same_order(reference, other, best);
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const std::size_t row : best) pairs.emplace(row, same_order ? row : other.nearest(reference.box(row)));
  for (const std::size_t row : other.best()) pairs.emplace(same_order ? row : reference.nearest(other.box(row)), row);
  for (const auto& [row, other_row] : pairs) {
    double weight = 0;
    for (std::size_t label = 0; label < std::min(reference.classes, other.classes); ++label) {
      const double score = reference.scores_of(row)[label];
      weight += score * score;
      error_ += std::fmin(1, std::pow(other.scores_of(other_row)[label] - score, 2));
    }
    size_ += weight;
    error_ += weight * squared_side_error(reference.box(row), other.box(other_row));
    if (likeness) error_ += weight * std::fmin(1, std::pow(1 - likeness(row, other_row), 2));
  }
}

void Change::add_tensor(const Tensor& reference, const Tensor& other) {
  error_ += std::pow(std::min(1.0, relative_error(other.floats(), reference.floats())), 2);
  size_ += 1;
}

void Change::add(const Change& more) {
  error_ += more.error_;
  size_ += more.size_;
}

double Change::value() const { return error_ == 0 ? 0 : std::fmin(1, std::sqrt(error_ / size_)); }

}  // namespace detquant
