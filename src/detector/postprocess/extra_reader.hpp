#pragma once

#include "detector/detector.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// Gives detections their key points or masks, from a model's tensors.
class ExtraReader {
 public:
  ExtraReader(const Detector& detector, const ExtraDecode& decode);

  Names reads() const { return graph_.input_names(); }
  /// For a whole batch.
  Tensors decode(Tensors tensors) const;
  /// For the detections of one image of that batch, in the pixels of the image.
  void add_to(Detections& detections, const Tensors& decoded, std::size_t index, Size image,
              const Preprocess& preprocess) const;

 private:
  Graph graph_;
  DecodedExtras names_;
  std::optional<Session> session_;
};

}  // namespace detquant
