#pragma once

#include "report/html.hpp"

namespace detquant {

/// Text for an element or a quoted attribute, whatever it holds.
std::string html_text(std::string_view text);

/// Each layer's own error as a bar and its total as a line, on a logarithmic scale, with the findings marked.
std::string layers_chart(const std::vector<LayerError>& layers, const std::vector<Finding>& findings);

/// The held-out loss along the steps, with the one that was kept marked.
std::string training_chart(const TrainingSummary& training);

/// Each model as a numbered dot, with the interval of its difference from the first. They must have their times.
std::string tradeoff_chart(const std::vector<ModelScore>& models);

/// The counts on a logarithmic scale, over the range that the converted model holds.
std::string histogram_chart(const ValueHistogram& histogram);

/// The image twice, with each side's detections from `conf` up. `id` must be unique on the page.
std::string side_by_side(const ShownImage& image, const CompareResult& result, std::size_t id);

}  // namespace detquant
