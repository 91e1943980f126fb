#pragma once

#include "core/workers.hpp"
#include "detquant/options.hpp"
#include "export/integer/decode.hpp"

namespace detquant {

struct EdgeOptions {
  bool full_integer = false;
  bool keep_decode = false;
  DType io = DType::float32;  ///< Or uint8, or int8.
  bool symmetric = false;
  bool channels_last = true;  ///< For the feature maps of a model that is cut.
};

/// Gives a quantized model integer inputs and outputs, and removes its float decode.
class Edges {
 public:
  /// Prepares the detector's normalised graph, which is then quantized with its float decode as any other. The result
  /// should have each of the last layers' results quantized per tensor, without equalization.
  Edges(DetectorModel& detector, const EdgeOptions& options, Warnings& warnings);

  /// The float decode goes, and so the outputs are not the source's.
  bool cuts() const { return cuts_; }

  /// Where the graph has no scale for an output, the images give it one.
  Graph apply(Graph quantized, const ImageSet& images, const Preprocess& preprocess, const Workers& workers) const;

  /// For each tensor, the scale and zero point that the graph gives it, else those from its range on the images.
  std::map<std::string, QParams> qparams_for(const Graph& graph, Names tensors, const ImageSet& images,
                                             const Preprocess& preprocess, const Workers& workers) const;

 private:
  bool keeps_outputs(Warnings& warnings);
  void prepare_cut(DetectorModel& detector, Warnings& warnings);

  const DetectorModel& detector_;
  EdgeOptions options_;
  bool cuts_ = true;
  bool channels_last_ = false;
  std::vector<End> ends_;
  Names output_names_;
  std::optional<IntegerDecode> kept_;
  RecordedDecode record_;
};

}  // namespace detquant
