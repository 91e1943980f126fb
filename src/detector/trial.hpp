#pragma once

#include <vector>

#include "detector/predictor.hpp"

namespace detquant {

/// Tries conventions on the user's images.
class Trial {
 public:
  Trial(const Detector& detector, const ImageSet& images, const Workers& workers);

  struct Outcome {
    Preprocess winner;
    std::optional<Preprocess> close_rival;  ///< The best of the others, if the images could not tell it apart.
  };

  /// The first candidate is the favourite, and wins unless another is clearly better.
  Outcome hold(std::vector<Preprocess> candidates);

  std::size_t images_used() const { return images_used_; }
  bool saw_anything() const { return saw_anything_; }

 private:
  std::vector<double>& results(const Preprocess& candidate);
  void extend(const std::vector<Preprocess>& candidates, std::size_t count);
  double total(const Preprocess& candidate, std::size_t count);
  bool clearly_beats(const Preprocess& one, const Preprocess& other, std::size_t count);

  const ImageInput& input_;
  Predictor predictor_;
  const ImageSet& images_;
  const Workers& workers_;
  std::vector<std::pair<Preprocess, std::vector<double>>> results_;  ///< For each image so far.
  std::size_t images_used_ = 0;
  bool saw_anything_ = false;
};

}  // namespace detquant
