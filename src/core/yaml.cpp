#include "core/yaml.hpp"

#include <yaml-cpp/depthguard.h>

#include "core/limits.hpp"

namespace detquant {
namespace {

/// An alias may stand for a large node, or for one that holds it.
void check_expanded(const YAML::Node& node, std::size_t depth, std::uint64_t& bytes, const std::string& label) {
  bytes += 1 + node.Scalar().size();
  limits::check_bytes(label, "what it expands to", bytes, limits::settings_bytes);
  if (node.IsMap() || node.IsSequence()) limits::check_nesting(label, depth);
  for (const auto& entry : node) {
    if (node.IsMap()) check_expanded(entry.first, depth + 1, bytes, label);
    check_expanded(node.IsMap() ? entry.second : entry, depth + 1, bytes, label);
  }
}

}  // namespace

YAML::Node parse_yaml(const std::string& text, const std::string& label) {
  limits::check_bytes(label, "its size", text.size(), limits::settings_bytes);
  try {
    const YAML::Node root = YAML::Load(text);
    std::uint64_t bytes = 0;
    check_expanded(root, 1, bytes, label);
    return root;
  } catch (const YAML::DeepRecursion& error) {
    limits::check_nesting(label, error.depth());
    throw;
  }
}

}  // namespace detquant
