#pragma once

#include "detector/postprocess/predictor.hpp"
#include "metrics/distance.hpp"

namespace detquant {

/// What one run shows: its candidates or, for an unknown head, its outputs.
struct Outcome {
  Tensor boxes;
  Tensor scores;
  Tensor objectness;  ///< With `classes`, the two factors of the scores, if the decode multiplies two.
  Tensor classes;
  ExtraValues extras;
  Size input;
  std::vector<Tensor> outputs;
  bool has_queries = false;  ///< Its rows are no places in the picture, so an object may move from one to another.
};

Change change_between(const Outcome& reference, const Outcome& other);

/// Reads what `compare` judges a run by. Unlike a `Postprocessor` alone, it also serves a model whose head is unknown.
class Readout {
 public:
  enum class Stage {
    candidates,  ///< Before any NMS or TopK inside the model.
    outputs,
    output_boxes,  ///< Without key points, masks or angles.
  };

  Readout(const DetectorModel& detector, Stage stage);

  const Names& reads() const { return reads_; }
  Outcome read(Tensors tensors) const;

  /// Those of one image of the run, whose boxes go back to it as `preprocess` says.
  Detections detect(const Outcome& outcome, std::size_t index, Size image, const Preprocess& preprocess,
                    const DetectionOptions& options) const;

 private:
  Names reads_;
  Size input_;
  bool has_queries_ = false;
  std::optional<Postprocessor> postprocessor_;
};

using NamedTypes = std::vector<std::pair<std::string, TensorType>>;

/// For each of `wanted` the one of `offered` that has its name and size, else the next that has its shape.
/// Those with no such tensor are left out.
std::map<std::string, std::string> pair_by_name_or_shape(const Names& wanted, const Shapes& shapes,
                                                         const NamedTypes& offered);

}  // namespace detquant
