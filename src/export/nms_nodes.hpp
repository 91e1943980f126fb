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

/// All else that the candidates have, side by side, for NMS to take along. An oriented box comes first.
struct CarriedColumns {
  std::string rows;  ///< [B, N, width], or empty.
  std::map<Extra, std::int64_t> widths;

  std::int64_t width() const;
};

/// Runs the head's decode of them. Returns the prototypes too, if there are any.
std::pair<CarriedColumns, std::optional<NewOutput>> add_extra_columns(Decoder& decoder, const DetectorModel& detector,
                                                                      const Reading& reading);

/// An output for each kind, from rows that hold those columns. `count` is their number, if that is fixed.
std::vector<NewOutput> extra_outputs(Builder& builder, const CarriedColumns& carried, const std::string& rows,
                                     std::optional<std::int64_t> count);

struct NmsRequest {
  Graph& graph;  ///< The one that the decoder builds in.
  Decoder& decoder;
  const Decoded& decoded;
  const DetectorModel& detector;
  Nms format;
  const DetectionOptions& options;
  const CarriedColumns& carried;

  /// No runtime has an operator for that.
  bool is_rotated() const { return carried.widths.contains(Extra::oriented) && options.iou < 1; }
  /// The outputs, and after them those of the carried columns, which `rows` holds for each detection.
  std::vector<NewOutput> with_extras(std::vector<NewOutput> outputs, const std::string& rows) const;
};

/// Adds NMS for any size of batch, with the outputs of SuperGradients' batch or flat format, best first.
std::vector<NewOutput> add_standard_nms(const NmsRequest& request);

/// int64 [1]: how many of a list of scores are over the threshold, within these bounds.
std::string count_passing(Builder& builder, const std::string& scores, float threshold, std::int64_t least,
                          std::int64_t most);

/// float [B, 1]: 0, 1, 2, ... for a tensor whose first dimension is B.
std::string image_numbers(Builder& builder, const std::string& any_batch);

/// The image, four corners, the score and the class.
constexpr std::int64_t flat_columns = 7;

/// From [detections, columns], which has those columns and then the carried ones.
std::vector<NewOutput> flat_outputs(const NmsRequest& request, const std::string& rows);

/// What SuperGradients fills the rows after the last detection with.
constexpr float nms_padding = -1;

/// Gives these tensors the names and shapes of the batch format, for `most` detections.
std::vector<NewOutput> batch_format(const std::string& count, const std::string& boxes, const std::string& scores,
                                    const std::string& classes, std::int64_t most);

}  // namespace detquant
