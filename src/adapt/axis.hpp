#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace detquant {

/// How one axis of a tensor changes when a model gets another input size or fewer classes. YOLOv8's 8400 candidates are
/// a sum of three products of rows and columns, and YOLOv5's 255 channels a product of 3 and a sum of 5 and the
/// classes.
struct Axis {
  enum class Kind {
    plain,    ///< If its size changes, it counts rows or columns.
    picked,   ///< Only some of its entries are kept.
    product,  ///< Its parts are flattened into one, the outermost first.
    sum,      ///< Its parts are joined end to end.
  };

  Kind kind = Kind::plain;
  std::int64_t before = 1;
  std::int64_t after = 1;
  Ints kept;
  std::vector<Axis> parts;

  static Axis fixed(std::int64_t size) { return {Kind::plain, size, size}; }
  static Axis picking(std::int64_t size, Ints entries) {
    return {Kind::picked, size, std::ssize(entries), std::move(entries)};
  }
  /// A product or a sum. It is plain if nothing in it changes.
  static Axis of(Kind kind, const std::vector<Axis>& parts);

  bool changes() const { return kind != Kind::plain || before != after; }
};

using Axes = std::vector<Axis>;

/// The axes after a Reshape to what used to be this shape. Absent if that cuts through one that changes.
std::optional<Axes> regrouped(const Axes& axes, const Shape& before);

/// The entries from `begin` to `end` as they used to be, and where they now begin. Absent as above.
std::optional<std::pair<Axis, std::int64_t>> part_of(const Axis& axis, std::int64_t begin, std::int64_t end);

/// A constant for the new axis. Along rows and columns it is continued, and absent unless it lies on a line.
std::optional<Tensor> remapped(const Tensor& floats, std::size_t index, const Axis& axis);

}  // namespace detquant
