#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "detquant/preprocess.hpp"

namespace detquant {

/// Gathers the images whose size is not the one that their labels give.
class SizeCheck {
 public:
  void compare(const std::filesystem::path& image, Size actual, std::optional<Size> labelled);
  void warn(const std::filesystem::path& labels, Warnings& warnings) const;

 private:
  std::vector<std::string> mismatches_;
};

}  // namespace detquant
