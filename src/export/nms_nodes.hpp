#pragma once

#include <string>
#include <vector>

#include "detector/detector.hpp"
#include "detector/postprocess/nms.hpp"

namespace detquant {

/// How many of the best candidates go to NMS: SuperGradients' 1000, or --max-det if that is more.
std::int64_t candidates_for_nms(const DetectionOptions& options);

struct NewOutput {
  std::string name;    ///< What it is to be called.
  std::string tensor;  ///< What it is called now.
  DType dtype = DType::undefined;
  Shape shape;  ///< Without the first dimension.
};

struct NmsRequest {
  Graph& graph;  ///< The one that the decoder builds in.
  Decoder& decoder;
  const Decoded& decoded;
  const Detector& detector;
  Nms format;
  const DetectionOptions& options;
};

/// Adds NMS for any size of batch, with the outputs of SuperGradients' batch or flat format, best first.
std::vector<NewOutput> add_standard_nms(const NmsRequest& request);

/// float [B, 1]: 0, 1, 2, ... for a tensor whose first dimension is B.
std::string image_numbers(Builder& builder, const std::string& any_batch);

/// The image, four corners, the score and the class.
constexpr std::int64_t flat_columns = 7;

inline NewOutput flat_format(const std::string& rows) {
  return {"graph2_flat_predictions", rows, DType::float32, {flat_columns}};
}

/// What SuperGradients fills the rows after the last detection with.
constexpr float nms_padding = -1;

/// Gives these tensors the names and shapes of the batch format, for `most` detections.
std::vector<NewOutput> batch_format(const std::string& count, const std::string& boxes, const std::string& scores,
                                    const std::string& classes, std::int64_t most);

}  // namespace detquant
