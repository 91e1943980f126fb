#include "detector/heads/rows.hpp"

#include <cmath>

namespace detquant {
namespace {

template <typename Pair>
std::string for_each_cell(Builder& builder, const std::vector<Size>& levels, const Pair& pair_at) {
  std::vector<float> values;
  for (const Size level : levels) {
    for (int row = 0; row < level.height; ++row) {
      for (int column = 0; column < level.width; ++column) {
        for (const float value : pair_at(level, column, row)) values.push_back(value);
      }
    }
  }
  return builder.constant(Tensor({cell_count(levels), 2}, values));
}

}  // namespace

std::string Rows::read(Builder& builder) const {
  const std::string floats = as_floats(builder, tensor);
  return transposed ? builder.transpose(floats, {0, 2, 1}) : floats;
}

std::optional<Rows> as_rows(const Tail& tail, const std::string& output) {
  const Shape& shape = tail.shape(output);
  Rows rows{.tensor = output, .levels = tail.levels_behind(output)};
  const std::int64_t cells = cell_count(rows.levels);
  if (shape.size() != 3 || cells == 0) return std::nullopt;
  const auto holds_cells = [&](std::int64_t size) { return size > 0 && size % cells == 0; };
  if (!holds_cells(shape[1]) && !holds_cells(shape[2])) return std::nullopt;
  rows.transposed = !holds_cells(shape[1]);
  rows.anchors = shape[rows.transposed ? 2 : 1] / cells;
  rows.columns = tail.columns(output, rows.transposed ? 1 : 2);
  return rows;
}

std::optional<Rows> find_rows(const Tail& tail) {
  for (const Value& output : tail.graph().outputs) {
    if (auto rows = as_rows(tail, output.name)) return rows;
  }
  return std::nullopt;
}

std::string as_floats(Builder& builder, const std::string& tensor) {
  return builder.add("Cast", {tensor}, {{"to", static_cast<std::int64_t>(DType::float32)}});
}

std::string take(Builder& builder, const std::string& rows, std::int64_t begin, std::int64_t end) {
  return builder.slice(rows, 2, begin, end);
}

std::string corners(Builder& builder, const std::string& centres, const std::string& sizes) {
  const std::string half = builder.add("Mul", {sizes, builder.scalar(0.5F)});
  return builder.concat({builder.add("Sub", {centres, half}), builder.add("Add", {centres, half})}, 2);
}

std::string cell_places(Builder& builder, const std::vector<Size>& levels, float offset) {
  return for_each_cell(builder, levels,
                       [&](Size, int column, int row) { return std::array<float, 2>{column + offset, row + offset}; });
}

std::string cell_strides(Builder& builder, const std::vector<Size>& levels, Size input) {
  const auto stride = [](int pixels, int cells) {
    return std::exp2(std::round(std::log2(static_cast<float>(pixels) / cells)));
  };
  return for_each_cell(builder, levels, [&](Size level, int, int) {
    return std::array{stride(input.width, level.width), stride(input.height, level.height)};
  });
}

}  // namespace detquant
