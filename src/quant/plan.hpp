#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "quant/qmodel.hpp"

namespace detquant {

struct LayerPlan {
  std::string layer;
  LayerPrecision precision = LayerPrecision::int8;
  std::string reason;
};

/// Every choice that a person may want to change, by the names of tensors.
struct Plan {
  std::vector<LayerPlan> layers;
  std::vector<std::pair<std::string, Range>> ranges;
};

std::string to_yaml(const Plan& plan);
Plan read_plan(const std::filesystem::path& path);

}  // namespace detquant
