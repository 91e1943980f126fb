#include "detector/postprocess/decoder.hpp"

#include <numeric>

namespace detquant {

std::string Decoder::floats(const std::string& tensor, const std::optional<QParams>& qparams) {
  const std::string numbers = build.cast(tensor, DType::float32);
  return qparams ? times(minus(numbers, build.scalar(static_cast<float>(qparams->zero_point))), qparams->scale)
                 : numbers;
}

void Decoder::rank_by(const std::string& scores, std::int64_t all) {
  ranked_by = scores;
  candidates = std::min(all, limit_.value_or(all));
  if (!limit_) return;
  order_ = build.fresh("best_candidates");
  build.add(
      {"TopK", {build.reduce_max(scores, 2, false), build.integers({candidates})}, {build.fresh("ranks"), order_}});
}

std::string Decoder::best(const std::string& rows) {
  if (order_.empty()) return rows;
  return build.add("GatherND", {rows, build.add("Unsqueeze", {order_, build.integers({2})})},
                   {{"batch_dims", std::int64_t{1}}});
}

std::string Decoder::best_by(const std::string& rows, std::int64_t begin, std::int64_t end, std::int64_t all) {
  rank_by(take(rows, begin, end), all);
  return best(rows);
}

Cells Decoder::cells(const Grid& grid) {
  std::string table = build.constant(grid.table(), "cells");
  grids[table] = grid;
  if (!order_.empty()) table = build.add("Gather", {table, order_});
  return {take(table, 0, 2), take(table, 2, 4), take(table, 4, 6)};
}

std::string Decoder::take(const std::string& rows, std::int64_t begin, std::int64_t end) {
  return build.slice(rows, -1, begin, end);
}

std::string Decoder::count_to(std::int64_t end) {
  std::vector<float> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  return list(numbers);
}

std::string Decoder::corners(const std::string& centres, const std::string& sizes) {
  const std::string half = times(sizes, 0.5F);
  return join({minus(centres, half), plus(centres, half)});
}

std::string Decoder::from_cells(const std::string& rows, const Cells& at) {
  const std::string centres = plus(take(rows, 0, 2), at.places);
  const std::string sizes = apply("Exp", take(rows, 2, 4));
  return corners(times(centres, at.strides), times(sizes, at.strides));
}

std::string Decoder::around(const std::string& centres, const std::string& distances, const std::string& strides) {
  return join(
      {times(minus(centres, take(distances, 0, 2)), strides), times(plus(centres, take(distances, 2, 4)), strides)});
}

std::string Decoder::enclosing_sizes(const std::string& sizes, const std::string& angles) {
  const std::string swapped = join({take(sizes, 1, 2), take(sizes, 0, 1)});
  const std::string along = times(sizes, apply("Abs", apply("Cos", angles)));
  return plus(along, times(swapped, apply("Abs", apply("Sin", angles))));
}

std::string Decoder::spread(const std::string& scores, const std::string& labels, std::int64_t classes) {
  const std::string rounded = apply("Round", labels);
  return times(build.cast(build.add("Equal", {rounded, count_to(classes)}), DType::float32), scores);
}

}  // namespace detquant
