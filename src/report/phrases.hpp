#pragma once

#include <optional>
#include <string>

#include "detquant/head.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// "YOLOv5 head, 80 classes"
std::string describe_head(const std::optional<HeadSummary>& head);

/// The preprocessing, with where it came from in brackets.
std::string describe_choice(const PreprocessChoice& choice);

}  // namespace detquant
