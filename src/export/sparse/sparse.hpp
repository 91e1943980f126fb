#pragma once

#include "export/nms_nodes.hpp"

namespace detquant {

/// For a graph with the standard NMS attached: the same with a sparse head, and with the record of its dense form.
/// Absent if its batch is not 1, or its head is not one that we can follow.
std::optional<Graph> with_sparse_head(const DetectorModel& detector, const Graph& dense, Nms format,
                                      const DetectionOptions& options);

}  // namespace detquant
