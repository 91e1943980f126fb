#include "data/size_check.hpp"

#include "data/text.hpp"

namespace detquant {

void SizeCheck::compare(const std::filesystem::path& image, Size actual, std::optional<Size> labelled) {
  if (!labelled || *labelled == actual) return;
  mismatches_.push_back(fmt::format("{} ({}x{}, labelled as {}x{})", image.string(), actual.width, actual.height,
                                    labelled->width, labelled->height));
}

void SizeCheck::warn(const std::filesystem::path& labels, Warnings& warnings) const {
  if (mismatches_.empty()) return;
  warnings.push_back(fmt::format("{}: boxes will not fit images that were resized or turned after labelling: {}",
                                 labels.string(), first_few(mismatches_)));
}

}  // namespace detquant
