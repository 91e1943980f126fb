#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The entry points that libFuzzer and the seeded property tests share.
namespace detquant::fuzz {

struct Target {
  std::string name;
  std::vector<std::string> seeds;  ///< Small inputs, each of which it accepts.
  /// Puts the bytes into files in the folder, and reads those as a verb would.
  void (*read)(const std::string& bytes, const std::filesystem::path& folder) = nullptr;
};

// One file each.
Target darknet_target();
Target dumps_target();
Target images_target();
Target labels_target();
Target numpy_target();
Target plans_target();
Target tflite_target();

std::vector<Target> all_targets();

/// The property: a reader accepts the bytes, or refuses them with an Error that names the file. Else this throws.
/// Returns the refusal, if any.
std::string try_reading(const Target& target, const std::string& bytes, const std::filesystem::path& folder);

/// Returns the path.
std::filesystem::path put_file(const std::filesystem::path& path, const std::string& bytes);

}  // namespace detquant::fuzz
