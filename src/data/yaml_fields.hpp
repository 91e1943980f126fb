#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "detquant/preprocess.hpp"

// Strict reading of the YAML files that people edit. A mistake is reported with its line.
namespace detquant::yaml {

using Words = std::vector<std::string>;
using Fields = std::map<std::string, YAML::Node>;

/// Gives `read` the root. The functions below may be called only from there.
void read_document(const std::string& text, const std::string& label, int newest_version,
                   const std::function<void(const YAML::Node&)>& read);

[[noreturn]] void refuse(const YAML::Node& node, const std::string& cause);

/// By their keys in lower case. An empty value is the same as none.
Fields fields_of(const YAML::Node& node, const Words& keys);

std::string word(const YAML::Node& node, const Words& choices);

/// One number, or lists of them to any depth.
std::vector<float> numbers(const YAML::Node& node);
std::vector<float> positive_numbers(const YAML::Node& node);

/// N, [WIDTH, HEIGHT] or WIDTHxHEIGHT.
Size size_from(const YAML::Node& node);

}  // namespace detquant::yaml
