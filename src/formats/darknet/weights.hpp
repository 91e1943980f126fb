#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/tensor.hpp"

namespace detquant {

/// Hands out the numbers of a .weights file, convolution by convolution.
class DarknetWeights {
 public:
  struct Convolution {
    Tensor filters;
    Tensor bias;
  };

  explicit DarknetWeights(const std::filesystem::path& path);

  /// With its batch normalisation folded in. Absent once the file has run out, but it goes on counting.
  std::optional<Convolution> next(const Shape& filters, bool normalised, std::size_t layer);

  /// Fails, with both counts, unless the network took exactly what the file holds, or if a layer's numbers are
  /// unusable.
  void check_used_by(const std::string& cfg) const;

 private:
  Tensor take(const Shape& shape);

  std::string label_;
  std::string bytes_;
  std::size_t header_ = 0;
  std::size_t wanted_ = 0;  ///< In numbers.
  std::optional<std::size_t> broken_layer_;
};

}  // namespace detquant
