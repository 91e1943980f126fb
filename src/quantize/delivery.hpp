#pragma once

#include <optional>

#include "deploy/edges.hpp"
#include "quantize/candidate.hpp"
#include "quantize/chain_delivery.hpp"

namespace detquant {

/// What the user gets.
struct Delivered {
  Graph graph;  ///< Before it is cut into parts, or written as TFLite.
  std::string bytes;
  std::optional<Chain> chain;
  std::optional<Detector> detector;  ///< It, opened afresh, if it is a chain or its inputs or outputs have changed.

  std::vector<Port> inputs;  ///< As the file has them, if there is a `detector`.
  std::vector<Port> outputs;

  std::size_t size() const;
};

/// Turns a checked graph into the model that the user asked for: its inputs and outputs, and its description.
class Delivery {
 public:
  /// It comes before the fit, since a cut changes the detector's graph. `chain` is null for a single model.
  Delivery(const QuantizeOptions& options, Detector& detector, const ChainDelivery* chain, Warnings& warnings);

  DecodeForm decode() const;
  Delivered finish(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                   Warnings& warnings) const;

  /// Without `cache`, it leaves out all about that.
  TensorRtBuild plan_engine(const Delivered& delivered, const std::filesystem::path& output,
                            const std::filesystem::path& cache) const;

 private:
  Graph with_edges(Graph graph, const ImageSet& images, const Preprocess& preprocess, const Workers& workers,
                   Warnings& warnings) const;
  void describe_edges(const Graph& written, Delivered& made) const;
  Detector reopen(const Graph& graph, const Engine& engine) const;

  const QuantizeOptions& options_;
  const Detector& detector_;
  const ChainDelivery* chain_;
  std::optional<Edges> edges_;
};

/// Where the calibration cache goes. Empty unless the target is TensorRT and the source is an ONNX file.
std::filesystem::path cache_path(const QuantizeOptions& options, const std::filesystem::path& output);

}  // namespace detquant
