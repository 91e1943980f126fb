#pragma once

#include <string>
#include <vector>

#include "detector/postprocess/decoder.hpp"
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

/// Adds NMS for any size of batch, with the outputs of SuperGradients' batch or flat format, best first.
std::vector<NewOutput> add_nms(Builder& builder, const Decoded& decoded, Nms format, const DetectionOptions& options);

/// What SuperGradients fills the rows after the last detection with.
constexpr float nms_padding = -1;

/// Gives these tensors the names and shapes of the batch format, for `most` detections.
std::vector<NewOutput> batch_format(const std::string& count, const std::string& boxes, const std::string& scores,
                                    const std::string& classes, std::int64_t most);

}  // namespace detquant
