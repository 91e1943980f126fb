#pragma once

#include <array>
#include <optional>

#include "detquant/eval.hpp"

namespace detquant {

struct FigureName {
  const char* key;
  const char* title;
  std::optional<double> CocoFigures::* member;
};

/// In pycocotools' order.
inline constexpr std::array<FigureName, 12> coco_figure_names{{
    {"map", "mAP", &CocoFigures::map},
    {"map50", "mAP50", &CocoFigures::map50},
    {"map75", "mAP75", &CocoFigures::map75},
    {"map_small", "small", &CocoFigures::map_small},
    {"map_medium", "medium", &CocoFigures::map_medium},
    {"map_large", "large", &CocoFigures::map_large},
    {"mar1", "mAR1", &CocoFigures::mar1},
    {"mar10", "mAR10", &CocoFigures::mar10},
    {"mar100", "mAR100", &CocoFigures::mar100},
    {"mar_small", "small", &CocoFigures::mar_small},
    {"mar_medium", "medium", &CocoFigures::mar_medium},
    {"mar_large", "large", &CocoFigures::mar_large},
}};

}  // namespace detquant
