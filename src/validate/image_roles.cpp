#include "validate/image_roles.hpp"

#include <set>

#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"

namespace detquant {
namespace {

constexpr std::size_t validation_one_in = 4;  ///< A quarter validates, which leaves most for calibration.
constexpr std::size_t few_images = 16;        ///< With fewer, validation gets at most four.
/// More than this many only make `quick` slower.
constexpr std::size_t quick_images = 48;
/// Each is decoded once beforehand, and ten minutes of training would not reach more.
constexpr std::size_t most_training_images = 5000;

std::filesystem::path identity_of(const ImageRef& image) {
  const auto* path = std::get_if<std::filesystem::path>(&image);
  return path ? std::filesystem::weakly_canonical(*path) : std::filesystem::path();
}

/// Takes the images that give the reported loss out of `pool`.
void assign_labelled(const QuantizeOptions& options, const DetectorModel& detector, const Workers& workers,
                     const ImageSet& labelled, ImageSet& pool, ImageRoles& roles, Warnings& warnings) {
  detector.known_head("measure its mAP");
  require_pictures(detector, "measure its mAP");
  const LabelledImages all = read_labels(labels_for(options.val, options.labels), labelled, detector.classes(),
                                         std::nullopt, workers, warnings);
  std::set<std::filesystem::path> in_pool;
  for (const ImageRef& image : pool) in_pool.insert(identity_of(image));
  const bool overlaps =
      std::ranges::any_of(all.images, [&](const ImageRef& image) { return in_pool.contains(identity_of(image)); });
  const bool is_split = overlaps || may_train(options);
  if (is_split && all.images.size() < 2)
    fail("--val needs at least two labelled images: one to work with and one to report on");
  std::set<std::filesystem::path> reported;
  for (std::size_t index = 0; index < all.images.size(); ++index) {
    LabelledImages& role = is_split && index % 2 == 0 ? roles.search : roles.report;
    role.images.push_back(all.images[index]);
    role.ground_truths.push_back(all.ground_truths[index]);
    if (&role == &roles.report) reported.insert(identity_of(all.images[index]));
  }
  std::erase_if(pool, [&](const ImageRef& image) { return reported.contains(identity_of(image)); });
  if (pool.empty()) fail("every calibration image is needed to measure --val; add images that are not in it");
}

}  // namespace

ImageSet ImagePool::to_try(const Workers& workers) const {
  std::set<std::filesystem::path> kept_out;
  for (const ImageRef& image : labelled) kept_out.insert(identity_of(image));
  ImageSet others = images;
  if (!labelled.empty())
    std::erase_if(others, [&](const ImageRef& image) { return kept_out.contains(identity_of(image)); });
  // Where all are labelled, the trial chooses among a few conventions, and learns nothing from the labels.
  Warnings said_later;
  return draw_images(others.empty() ? images : others, most_trial_images, workers, said_later);
}

ImagePool gather_images(const QuantizeOptions& options, const std::vector<ImageSource>& sources, Warnings& warnings) {
  return {
      find_images(sources, {.frames = options.limit}, warnings),
      options.val.empty() ? ImageSet{} : find_images(options.val, {.split = Split::val, .labelled = true}, warnings)};
}

ImageRoles assign_images(const QuantizeOptions& options, ImagePool pool, const DetectorModel& detector,
                         const Workers& workers, Warnings& warnings) {
  ImageRoles roles;
  if (!options.val.empty()) assign_labelled(options, detector, workers, pool.labelled, pool.images, roles, warnings);
  const ImageSet drawn = draw_images(pool.images, options.limit, workers, warnings);
  const std::size_t held_out = (drawn.size() + validation_one_in - 1) / validation_one_in;
  roles.validation = {drawn.begin(), drawn.begin() + held_out};
  roles.calibration = drawn.size() == 1 ? drawn : ImageSet(drawn.begin() + held_out, drawn.end());
  if (may_train(options)) {
    // A longer draw starts with the same images.
    Warnings said_already;
    const ImageSet all = draw_images(pool.images, std::max(options.limit, most_training_images), workers, said_already);
    roles.training = all.size() == 1 ? all : ImageSet(all.begin() + held_out, all.end());
  }
  if (options.effort == Effort::quick) roles.calibration.resize(std::min(roles.calibration.size(), quick_images));
  if (drawn.size() == 1) {
    warnings.emplace_back(
        "with one image, the check has to use the image that the model was fitted to, and proves little; 32 or more "
        "are best");
  } else if (drawn.size() < few_images) {
    warnings.push_back(fmt::format("{} images are few to calibrate and check with; 32 or more are best", drawn.size()));
  }
  return roles;
}

}  // namespace detquant
