#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/workers.hpp"
#include "detector/detector.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// A decode as a graph of its own. Its inputs are tensors of the model, and its outputs the boxes and the scores.
struct DecodeGraph {
  Graph graph;
  std::map<std::string, Grid> grids;

  /// With a limit, only that many of the best candidates are decoded, and a third output holds their rows.
  DecodeGraph(const Detector& detector, const Decode& decode, std::optional<std::int64_t> limit = std::nullopt);
  Names reads() const;
};

/// The graph, spelt out if that is what it takes for it to have these tensors of the normalised one.
Graph with_tensors(const Graph& graph, const Names& tensors);

/// One image's boxes [1,N,4], in the input's pixels, and scores [1,N,C].
struct Candidates {
  Tensor boxes;
  Tensor scores;
};

/// Runs a detector, or any graph made from it, from images to detections. The graph runs exactly as it was written.
class Predictor {
 public:
  /// The model as it was given, on its own engine.
  explicit Predictor(const Detector& detector) : Predictor(detector, detector.source, detector.engine) {}
  Predictor(const Detector& detector, const Graph& graph, const Engine& engine = {});

  /// For up to one batch of images.
  std::vector<Detections> detect(std::span<const NumberedImage> images, const Preprocess& preprocess,
                                 const DetectionOptions& options) const;

  /// The two halves of that.
  std::vector<Candidates> candidates(std::span<const NumberedImage> images, const Preprocess& preprocess) const;
  Detections select(const Candidates& found, Size image, const Preprocess& preprocess,
                    const DetectionOptions& options) const;

  std::vector<Detections> detect_all(const ImageSet& images, const Preprocess& preprocess,
                                     const DetectionOptions& options, const Workers& workers,
                                     std::string_view stage) const;

 private:
  ImageInput input_;
  Suppression suppression_;
  DecodeGraph decode_;
  Session model_;
  Session decoding_;
};

/// One image's part of a batch, with a batch dimension of 1.
Tensor batch_item(const Tensor& batch, std::size_t index);

}  // namespace detquant
