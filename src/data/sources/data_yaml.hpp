#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace detquant {

/// An Ultralytics data.yaml, with its paths as they are written. Any key may be missing.
struct DataYaml {
  std::filesystem::path file;
  std::filesystem::path root;  ///< Its `path`.
  std::vector<std::filesystem::path> train;
  std::vector<std::filesystem::path> val;
  std::vector<std::string> names;
  std::optional<std::size_t> keypoint_numbers;  ///< How many follow the box in a row of pose labels.

  /// Where an entry of `train` or `val` is on this machine. Fails if it is nowhere.
  std::filesystem::path locate(const std::filesystem::path& entry) const;
};

/// Judges by the name.
bool is_data_yaml(const std::filesystem::path& path);

DataYaml read_data_yaml(const std::filesystem::path& path);

}  // namespace detquant
