#pragma once

#include <string>
#include <vector>

#include "detector/decoder.hpp"
#include "detector/nms.hpp"

namespace detquant {

/// How many of the best candidates go to NMS: as many as in SuperGradients, or as it may keep.
std::int64_t candidates_for_nms(const DetectionOptions& options);

struct NewOutput {
  std::string name;    ///< What it is to be called.
  std::string tensor;  ///< What it is called now.
  DType dtype = DType::undefined;
  Shape shape;  ///< Without the first dimension.
};

/// Adds NMS for any size of batch, with the outputs of SuperGradients' batch or flat format, best first.
std::vector<NewOutput> add_nms(Builder& builder, const Decoded& decoded, Nms format, const DetectionOptions& options);

/// The batch format for one image, with fixed shapes throughout, as TFLite needs. `decoder` has decoded every
/// candidate.
std::vector<NewOutput> add_fixed_nms(Decoder& decoder, const Decoded& decoded, std::int64_t classes, Size input,
                                     const DetectionOptions& options);

constexpr const char* tensorrt_domain = "TRT";

/// Adds TensorRT's plugin, with the outputs of SuperGradients' batch format for it.
std::vector<NewOutput> add_efficient_nms(Builder& builder, const Decoded& decoded, const DetectionOptions& options);

}  // namespace detquant
