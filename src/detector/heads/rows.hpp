#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detector/head.hpp"

namespace detquant {

/// A tensor seen as a row for each candidate, however it is laid out.
struct Rows {
  std::string tensor;
  Shape shape;
  std::optional<QParams> qparams;
  std::int64_t batch = 1;
  bool transposed = false;  ///< Each column's values lie together.
  std::int64_t split = 1;   ///< The rows that each of the tensor's own is cut into.
  std::int64_t count = 0;
  std::vector<Column> columns;
  std::vector<Size> levels;  ///< None for a transformer's queries.
  std::int64_t anchors = 0;  ///< Rows for each cell, or 0 if that is no whole number.
  Tensor values;             ///< For a blank image.

  std::int64_t width() const { return std::ssize(columns); }
  bool all(Column::Kind kind) const { return run_of(columns, 0, kind) == width(); }
  float blank(std::int64_t row, std::int64_t column) const;
  double blank_mean(std::int64_t column) const;
  /// The same, undoing the column's sigmoid if it has one.
  double blank_logit(std::int64_t column) const;

  /// For columns that hold several anchors side by side.
  Rows split_into(std::int64_t parts) const;
  /// Absent if there are no columns from `first` on.
  std::optional<ExtraColumns> extra_from(std::int64_t first) const;

  /// Adds the tensor as floats, [B, rows, columns].
  std::string read(Decoder& decoder) const;
};

/// Each of the tail's outputs that can be read as rows.
std::vector<Rows> rows_of(const Tail& tail);

/// Tensors of one width, each for other levels, that together hold one part of every candidate.
struct Stack {
  std::vector<Rows> parts;

  bool empty() const { return parts.empty(); }
  const Rows& front() const { return parts.front(); }
  std::int64_t count() const;
  std::vector<Size> levels() const;
  std::string read(Decoder& decoder) const;
};

/// The tensors that pass the test and are as wide as the first that does, one a level. `skip` picks a later one.
Stack stack_of(const std::vector<Rows>& all, const std::function<bool(const Rows&)>& test, std::size_t skip = 0);

/// The stack's parts in the order of the other's. Empty unless they are for the same candidates.
Stack aligned(const Stack& stack, const Stack& other);

/// With the strides of the description, if it has any.
Grid grid_of(const Tail& tail, const Stack& stack);

/// The same where levels differ in their number of anchors, which the last layers' channels then tell.
std::optional<Grid> uneven_grid_of(const Tail& tail, const Stack& stack);

/// With cells that divide the input evenly, whatever their strides come to.
Grid evenly_spaced(Grid grid, Size input);

/// The columns of classes that the description gives, else the usual ones. Fails unless they lie in `lowest..width`.
std::vector<int> settle_class_columns(const Tail& tail, std::vector<int> usual, int lowest, std::int64_t width);

/// Gives the levels the description's anchors, else the assumed ones. Returns those in use, for the summary.
Anchors settle_anchors(const Tail& tail, Grid& grid, const Anchors& assumed);

}  // namespace detquant
