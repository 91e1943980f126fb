#pragma once

#include "detector/detector.hpp"
#include "detquant/options.hpp"
#include "export/nms_nodes.hpp"

namespace detquant {

/// Fixes the input sizes, which a decode's grid depends on, and folds in constant inputs. Returns the batch dimension.
Dimension fix_inputs(Graph& graph, const ImageInput& input);

/// How a target wants NMS and pixels, where the standard operators will not do.
struct ExportRules {
  /// Fails on a format that it cannot have.
  void (*check_nms)(const DetectorModel&, Nms, const DetectionOptions&) = nullptr;
  /// Adds the batch or the flat format.
  std::vector<NewOutput> (*add_nms)(const NmsRequest&) = add_standard_nms;
  bool ranks_for_batch = true;    ///< Only the best candidates are decoded for that format. Else all are.
  bool has_sparse_heads = false;  ///< Its kernels are quick with shapes that change from run to run.
  bool casts_pixels = false;      ///< It takes uint8 only into a Cast.
};

/// Fails now, before any long work, if `attach_outputs` would refuse.
void check_attachable(const DetectorModel& detector, Nms format, const DetectionOptions& options,
                      const ExportRules& rules);

/// The detector's source, or a graph made from it, with the outputs of this format in place of its own.
/// What ONNX Runtime can run of the result has been run once.
Graph attach_outputs(const DetectorModel& detector, const Graph& graph, Nms format, const DetectionOptions& options,
                     Warnings& warnings, const ExportRules& rules);

/// For a graph from `attach_outputs`, as the last change before it is written: computes the boxes only where there may
/// be an object, if the target and the head allow that. Returns whether it did.
bool make_head_sparse(const DetectorModel& detector, Graph& graph, Nms format, const DetectionOptions& options,
                      const ExportRules& rules);

/// Makes the image input take uint8 pixels. Returns the preprocessing that is then left to the user.
Preprocess attach_scaling(Graph& graph, const ImageInput& input, const Preprocess& preprocess,
                          const ExportRules& rules);

}  // namespace detquant
