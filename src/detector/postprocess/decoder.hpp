#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/qparams.hpp"
#include "detector/postprocess/grid.hpp"
#include "graph/edit.hpp"

namespace detquant {

/// The names of boxes[B,N,4], as corners in the input's pixels, and of scores[B,N,C].
struct Decoded {
  std::string boxes;
  std::string scores;
};

/// Each candidate's part of a grid, as [.., 2].
struct Cells {
  std::string places;
  std::string strides;
  std::string anchors;
};

/// Writes the nodes of a decode. Its tensors are [B, candidates, columns].
class Decoder {
 public:
  /// With a limit, only that many of the best candidates are decoded.
  explicit Decoder(Builder& builder, std::optional<std::int64_t> limit = std::nullopt)
      : build(builder), limit_(limit) {}

  /// Reads a tensor of the model, whatever its type.
  std::string floats(const std::string& tensor, const std::optional<QParams>& qparams);

  /// Says which candidates are best: those with the largest of these columns. It comes before `best` and `cells`.
  void rank_by(const std::string& scores, std::int64_t candidates);
  /// The rows of the candidates that are decoded.
  std::string best(const std::string& rows);
  /// Both steps, for rows that hold their own scores in the columns from `begin` to `end`.
  std::string best_by(const std::string& rows, std::int64_t begin, std::int64_t end, std::int64_t all);
  Cells cells(const Grid& grid);
  /// The row of each candidate that is decoded, [B, candidates]. Empty if all are.
  const std::string& order() const { return order_; }

  std::string take(const std::string& rows, std::int64_t begin, std::int64_t end);
  std::string join(const Names& columns) { return build.concat(columns, -1); }
  std::string apply(const std::string& op, const std::string& tensor) { return build.add(op, {tensor}); }
  std::string plus(const std::string& one, const std::string& other) { return build.add("Add", {one, other}); }
  std::string minus(const std::string& one, const std::string& other) { return build.add("Sub", {one, other}); }
  std::string times(const std::string& one, const std::string& other) { return build.add("Mul", {one, other}); }
  std::string plus(const std::string& one, float other) { return plus(one, build.scalar(other)); }
  std::string times(const std::string& one, float other) { return times(one, build.scalar(other)); }
  std::string list(const std::vector<float>& values) { return build.constant(Tensor::list(values)); }
  /// 0, 1, 2, ...
  std::string count_to(std::int64_t end);

  std::string corners(const std::string& centres, const std::string& sizes);
  /// From rows that start with the centre's offset and the size's logarithm, both in cells.
  std::string from_cells(const std::string& rows, const Cells& at);
  /// From the distances to the left, top, right and bottom, in cells.
  std::string around(const std::string& centres, const std::string& distances, const std::string& strides);
  /// The width and height of the upright box that holds a turned one.
  std::string enclosing_sizes(const std::string& sizes, const std::string& angles);
  /// Each score in the column of its class, and 0 in the others.
  std::string spread(const std::string& scores, const std::string& labels, std::int64_t classes);

  Builder& build;
  std::map<std::string, Grid> grids;  ///< By the name of the constant that holds each one's table.
  std::string ranked_by;              ///< What `rank_by` was given.
  std::int64_t candidates = 0;        ///< How many are decoded.

 private:
  std::optional<std::int64_t> limit_;
  std::string order_;
};

/// What candidates may have beyond their upright boxes and scores. Places are in the input's pixels.
enum class Extra {
  oriented,      ///< [B,N,5]: the centre, the size, and the angle in radians, clockwise.
  keypoints,     ///< [B,N,3K]: x, y and a score for each.
  coefficients,  ///< [B,N,M]. A mask is where the sum of the prototypes times these is positive.
  prototypes,    ///< [B,M,H,W], over the whole input.
};

/// What each is called as an output of `export`, and in a recorded decode.
inline constexpr std::array<std::pair<Extra, const char*>, 4> extra_names{{{Extra::oriented, "oriented_boxes"},
                                                                           {Extra::keypoints, "keypoints"},
                                                                           {Extra::coefficients, "mask_coefficients"},
                                                                           {Extra::prototypes, "mask_prototypes"}}};
inline const char* name_of(Extra kind) { return extra_names[static_cast<std::size_t>(kind)].second; }

/// The tensors of those that a head has.
using DecodedExtras = std::map<Extra, std::string>;
using ExtraValues = std::map<Extra, Tensor>;

/// It runs after the `Decode`, on the same decoder.
using ExtraDecode = std::function<DecodedExtras(Decoder&)>;
using Decode = std::function<Decoded(Decoder&)>;

}  // namespace detquant
