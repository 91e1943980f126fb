#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detector/head.hpp"

namespace detquant {

/// An output of three dimensions with a whole number of rows for each cell of its levels, whichever way round.
struct Rows {
  std::string tensor;
  bool transposed = false;  ///< It is [B, columns, rows].
  std::vector<Size> levels;
  std::int64_t anchors = 0;  ///< Rows for each cell.
  std::vector<Column> columns;

  /// Adds the output as floats, [B, rows, columns].
  std::string read(Builder& builder) const;
};

std::optional<Rows> as_rows(const Tail& tail, const std::string& output);
/// The first output that is such rows.
std::optional<Rows> find_rows(const Tail& tail);

// Pieces of decodes. Each works on the last axis of [B, rows, columns].

std::string as_floats(Builder& builder, const std::string& tensor);
std::string take(Builder& builder, const std::string& rows, std::int64_t begin, std::int64_t end);
std::string corners(Builder& builder, const std::string& centres, const std::string& sizes);
/// [rows, 2]: each cell's column and row, plus `offset`.
std::string cell_places(Builder& builder, const std::vector<Size>& levels, float offset);
/// [rows, 2]: each cell's width and height in pixels. A grid rounds up, so the stride is the nearest power of two.
std::string cell_strides(Builder& builder, const std::vector<Size>& levels, Size input);

}  // namespace detquant
