#pragma once

#include <map>
#include <optional>
#include <vector>

#include "detector/detector.hpp"
#include "runtime/session.hpp"

namespace detquant {

/// A decode as a graph of its own. Its inputs are tensors of the model, and its outputs the boxes and the scores.
struct DecodeGraph {
  Graph graph;
  std::map<std::string, Grid> grids;
  DecodedExtras extras;  ///< They follow among the outputs.

  /// With all that the candidates have.
  DecodeGraph(const DetectorModel& detector, const Reading& reading, std::optional<std::int64_t> limit = std::nullopt);
  /// Boxes and scores alone. With a limit, only that many of the best candidates are decoded, and a third output holds
  /// their rows.
  DecodeGraph(const DetectorModel& detector, const Decode& decode, std::optional<std::int64_t> limit = std::nullopt);
  Names reads() const;
  /// For the detector's own batch.
  std::map<Extra, Shape> extra_shapes(const DetectorModel& detector) const;
};

/// Boxes [B,N,4], in the input's pixels, and scores [B,N,C].
struct Candidates {
  Tensor boxes;
  Tensor scores;
  std::vector<Tensor> others;  ///< The decode's further outputs.
  ExtraValues extras;

  /// Those of one image, with a batch dimension of 1.
  Candidates of_image(std::size_t index) const;
};

/// Turns a model's tensors into detections, wherever they come from: a runtime, a dump or an experiment.
class Postprocessor {
 public:
  Postprocessor(DecodeGraph decode, Suppression suppression, const SessionOptions& options = {});

  Names reads() const { return decode_.reads(); }
  const std::map<std::string, Grid>& grids() const { return decode_.grids; }
  Candidates decode(Tensors tensors) const;
  /// NMS for one image, whose boxes go back to it as `preprocess` says.
  Detections select(const Candidates& found, Size image, const Preprocess& preprocess,
                    const DetectionOptions& options) const;

 private:
  DecodeGraph decode_;
  Suppression suppression_;
  Session session_;
};

}  // namespace detquant
