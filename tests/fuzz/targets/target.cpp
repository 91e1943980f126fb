#include "fuzz/targets/target.hpp"

#include <fstream>

#include "detquant/error.hpp"

namespace detquant::fuzz {

std::vector<Target> all_targets() {
  return {darknet_target(), dumps_target(), images_target(), labels_target(),
          numpy_target(),   plans_target(), tflite_target()};
}

std::string try_reading(const Target& target, const std::string& bytes, const std::filesystem::path& folder) {
  try {
    target.read(bytes, folder);
  } catch (const Error& error) {
    const std::string refusal = error.what();
    if (!refusal.starts_with(folder.string())) throw std::logic_error("this names no file: " + refusal);
    return refusal;
  }
  return {};
}

std::filesystem::path put_file(const std::filesystem::path& path, const std::string& bytes) {
  // Emptying a file that exists makes ext4 write it to disk.
  if (!std::filesystem::remove(path)) std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace detquant::fuzz
