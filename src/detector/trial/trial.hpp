#pragma once

#include <span>

#include "detector/trial/behaviour.hpp"

namespace detquant {

/// Tries readings of a model's head, and preprocessings, on the user's images. Nothing is measured twice.
class Trial {
 public:
  Trial(const DetectorModel& detector, const ImageSet& images, const Workers& workers);

  Proposer proposer;
  const Workers& workers;

  std::size_t size() const { return images_.size(); }
  /// How many of the first images are well exposed and show distinct scenes.
  std::size_t varied_images() const { return varied_images_; }
  /// The most that any measurement has taken.
  std::size_t images_used() const { return images_used_; }
  /// As it lies in the model's input.
  NumberedImage input(std::size_t image, const Preprocess& preprocess) const;

  /// Measures these readings together, from one run of the model for each view, on the first `count` images.
  void measure(const std::vector<std::size_t>& readings, const Preprocess& preprocess, std::size_t count);
  /// For each of those images.
  std::span<const Behaviour> by_image(std::size_t reading, const Preprocess& preprocess, std::size_t count);
  Behaviour total(std::size_t reading, const Preprocess& preprocess, std::size_t count);
  /// How many images it takes for the reading to see that many objects, or else all.
  std::size_t images_for(double objects, std::size_t reading, const Preprocess& preprocess);

 private:
  struct Measured {
    std::size_t reading = 0;
    Preprocess preprocess;
    std::vector<Behaviour> images;
  };

  std::vector<Behaviour>& measured(std::size_t reading, const Preprocess& preprocess);

  std::vector<NumberedImage> images_;
  std::size_t varied_images_ = 0;
  std::size_t images_used_ = 0;
  std::deque<Measured> measured_;
};

}  // namespace detquant
