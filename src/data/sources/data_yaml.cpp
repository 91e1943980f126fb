#include "data/sources/data_yaml.hpp"

#include <map>

#include "core/files.hpp"
#include "core/yaml.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> paths_in(const YAML::Node& node, std::string_view key) {
  if (node.IsScalar()) return {portable_path(node.Scalar())};
  if (node.IsMap()) fail("\"{}\" must be a path or a list of paths", key);
  std::vector<fs::path> paths;
  for (const YAML::Node& entry : node) {
    if (!entry.IsScalar()) fail("\"{}\" must be a path or a list of paths", key);
    paths.push_back(portable_path(entry.Scalar()));
  }
  return paths;
}

/// YAML reads the name "null" as nothing, and Roboflow projects do have that class.
std::string name_in(const YAML::Node& node) {
  if (node.IsNull()) return "null";
  if (!node.IsScalar()) fail("line {}: a class name must be plain text", node.Mark().line + 1);
  return node.Scalar();
}

std::vector<std::string> names_in(const YAML::Node& node) {
  if (node.IsScalar()) fail("\"names\" must be a list, or a map from class index to name");
  std::map<int, std::string> by_index;
  for (const auto& entry : node) {
    const int index = node.IsMap() ? entry.first.as<int>(-1) : static_cast<int>(by_index.size());
    if (index < 0) fail("\"names\" has the key {:?}, which is no class index", entry.first.Scalar());
    if (!by_index.emplace(index, node.IsMap() ? name_in(entry.second) : name_in(entry)).second) {
      fail("\"names\" has class {} twice", index);
    }
  }
  std::vector<std::string> names;
  for (const auto& [index, name] : by_index) {
    if (index != std::ssize(names)) fail("\"names\" has no class {}; they count from 0, without gaps", names.size());
    names.push_back(name);
  }
  return names;
}

std::size_t keypoint_numbers_in(const YAML::Node& shape) {
  const auto side = [&](int axis) { return shape.IsSequence() && shape.size() == 2 ? shape[axis].as<int>(0) : 0; };
  if (side(0) < 1 || (side(1) != 2 && side(1) != 3)) fail("\"kpt_shape\" must be [keypoints, 2] or [keypoints, 3]");
  return static_cast<std::size_t>(side(0)) * side(1);
}

void read_keys(const YAML::Node& top, DataYaml& data) {
  if (!top.IsMap()) fail("expected the keys of a data.yaml, such as \"val\" and \"names\"");
  for (const auto& entry : top) {
    const std::string key = lower_case(entry.first.Scalar());
    const YAML::Node& value = entry.second;
    if (value.IsNull() || (value.IsScalar() && value.Scalar().empty())) continue;
    if (key == "path") data.root = portable_path(value.Scalar());
    if (key == "train") data.train = paths_in(value, key);
    if (key == "val" || key == "valid" || key == "validation") data.val = paths_in(value, key);
    if (key == "names") data.names = names_in(value);
    if (key == "kpt_shape") data.keypoint_numbers = keypoint_numbers_in(value);
  }
}

}  // namespace

fs::path DataYaml::locate(const fs::path& entry) const {
  const fs::path home = file.parent_path();
  // Roboflow writes "../train/images" for a folder that lies beside the file.
  const fs::path beside = entry.string().starts_with("../") ? entry.lexically_relative("..") : entry;
  // Ultralytics takes `path` from the working directory. It is often stale, naming where the set was first unpacked.
  for (const fs::path& base : {home / root, root.empty() ? home : root, home}) {
    for (const fs::path& place : {base / entry, base / beside}) {
      std::error_code unreadable;
      if (fs::exists(place, unreadable)) return place;
    }
  }
  fail("{}: it names {}, but there is nothing at {}; check its \"path\"", file.string(), entry.string(),
       (home / root / entry).lexically_normal().string());
}

bool is_data_yaml(const fs::path& path) { return extension_of(path) == ".yaml" || extension_of(path) == ".yml"; }

DataYaml read_data_yaml(const fs::path& path) {
  DataYaml data{.file = path};
  try {
    const YAML::Node top = parse_yaml(read_settings(path), path.string());
    with_error_place(path.string(), [&] { read_keys(top, data); });
  } catch (const YAML::Exception& error) {
    fail("{}: line {}: it is not valid YAML: {}", path.string(), error.mark.line + 1, error.msg);
  }
  return data;
}

}  // namespace detquant
