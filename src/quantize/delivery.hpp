#pragma once

#include <optional>

#include "deploy/edges.hpp"
#include "quantize/candidate.hpp"

namespace detquant {

/// Turns a checked graph into the model that the user asked for: its inputs and outputs, and its description.
class Delivery {
 public:
  /// It comes before the fit, since a cut changes the detector's graph.
  Delivery(const QuantizeOptions& options, Detector& detector, Warnings& warnings);

  DecodeForm decode() const;
  Graph finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
               Warnings& warnings) const;
  /// The finished model as a detector of its own, if its inputs or outputs are codes.
  std::optional<Detector> reopen(const Graph& finished) const;
  std::string bytes(const Graph& finished, const std::optional<Detector>& reopened, Warnings& warnings) const;

 private:
  const QuantizeOptions& options_;
  const Detector& detector_;
  std::optional<Edges> edges_;
};

/// Where the calibration cache goes. Empty unless the target is TensorRT and the source is an ONNX file.
std::filesystem::path cache_path(const QuantizeOptions& options, const std::filesystem::path& output);

/// Without `cache`, it leaves out all about that.
TensorRtBuild plan_engine(const QuantizeOptions& options, const Detector& detector, const Graph& finished,
                          const std::filesystem::path& output, const std::filesystem::path& cache);

}  // namespace detquant
