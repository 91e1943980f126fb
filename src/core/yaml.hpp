#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace detquant {

/// Fails with `label` if it is past the limits, also once its aliases are followed. Bad syntax is a YAML::Exception.
YAML::Node parse_yaml(const std::string& text, const std::string& label);

}  // namespace detquant
