#include "quantize/image_roles.hpp"

#include <set>

#include "data/augment.hpp"
#include "data/drawn_scene.hpp"
#include "data/scenes.hpp"
#include "detector/input_data.hpp"
#include "detector/settle.hpp"

namespace detquant {
namespace {

constexpr std::size_t check_one_in = 4;
constexpr std::size_t few_images = 16;
/// With no more images, augmented pictures are added to them. With more, they take the place of every other one.
constexpr std::size_t most_doubled = 36;
/// Fewer scenes leave many channels quiet, however they are varied, so drawn ones stand in for the rest of the world.
constexpr std::size_t few_scenes = 12;
constexpr double narrow_drawn_share = 0.4;
/// The frames of one scene say little more than a few of them do.
constexpr std::size_t narrow_original_one_in = 6;
/// More than this many only make `quick` slower.
constexpr std::size_t quick_images = 48;

std::filesystem::path identity_of(const ImageRef& image) {
  const auto* path = std::get_if<std::filesystem::path>(&image);
  return path ? std::filesystem::weakly_canonical(*path) : std::filesystem::path();
}

/// Takes the images that give the reported loss out of `pool`.
void assign_labelled(const QuantizeOptions& options, const Detector& detector, const Workers& workers,
                     const ImageSet& labelled, ImageSet& pool, ImageRoles& roles, Warnings& warnings) {
  detector.known_head("measure its mAP");
  require_pictures(detector, "measure its mAP");
  const LabelledImages all = read_labels(labels_for(options.val, options.labels), labelled, detector.classes(),
                                         std::nullopt, workers, warnings);
  std::set<std::filesystem::path> in_pool;
  for (const ImageRef& image : pool) in_pool.insert(identity_of(image));
  const bool overlaps =
      std::ranges::any_of(all.images, [&](const ImageRef& image) { return in_pool.contains(identity_of(image)); });
  const bool halves = overlaps || options.max_drop;
  if (halves && all.images.size() < 2)
    fail("--val needs at least two labelled images: one to work with and one to report on");
  std::set<std::filesystem::path> reported;
  for (std::size_t index = 0; index < all.images.size(); ++index) {
    LabelledImages& role = halves && index % 2 == 0 ? roles.search : roles.report;
    role.images.push_back(all.images[index]);
    role.truths.push_back(all.truths[index]);
    if (&role == &roles.report) reported.insert(identity_of(all.images[index]));
  }
  std::erase_if(pool, [&](const ImageRef& image) { return reported.contains(identity_of(image)); });
  if (pool.empty()) fail("every calibration image is needed to measure --val; add images that are not in it");
}

/// It starts from the image `first` and has its proportions, at the size of the input. `drawn_share` of its tiles show
/// drawn scenes.
Image augmented_from(const ImageSet& images, std::size_t first, Size input, std::uint64_t seed, double drawn_share) {
  Random random(seed);
  std::optional<Image> like = load_image(images[first]);
  const double gain = static_cast<double>(std::max(input.width, input.height)) / std::max(like->width, like->height);
  const Size size{std::max(1, static_cast<int>(like->width * gain)),
                  std::max(1, static_cast<int>(like->height * gain))};
  const auto draw = [&] {
    if (random.unit() < drawn_share) return drawn_scene(input, random.bits());
    return like ? *std::exchange(like, {}) : load_image(images[random.below(images.size())]);
  };
  return augmented(size, draw, random);
}

bool shows_few_scenes(const ImageSet& images) {
  std::vector<Thumbnail> scenes;
  for (std::size_t index = 0; index < images.size() && scenes.size() < few_scenes; ++index) {
    const Thumbnail next(load_image(images[index]));
    if (std::ranges::none_of(scenes, [&](const Thumbnail& seen) { return seen.shows_same_scene(next); }))
      scenes.push_back(next);
  }
  return scenes.size() < few_scenes;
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

ImageRoles assign_images(const QuantizeOptions& options, ImagePool pool, const Detector& detector,
                         const Workers& workers, Warnings& warnings) {
  ImageRoles roles;
  if (!options.val.empty()) assign_labelled(options, detector, workers, pool.labelled, pool.images, roles, warnings);
  const ImageSet drawn = draw_images(pool.images, options.limit, workers, warnings);
  const std::size_t checked = (drawn.size() + check_one_in - 1) / check_one_in;
  roles.check = {drawn.begin(), drawn.begin() + checked};
  roles.calibration = drawn.size() == 1 ? drawn : ImageSet(drawn.begin() + checked, drawn.end());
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

Samples calibration_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                            const Methods& methods) {
  const std::size_t batches = input.batches(images);
  const bool augments = methods.augmentation && !input.data;
  const bool doubles = augments && images.size() <= most_doubled;
  const bool is_narrow = augments && shows_few_scenes(images);
  // They take turns, since the gradients and the fit use only the first samples.
  const std::size_t original_one_in = is_narrow ? narrow_original_one_in : 2;
  return {doubles ? 2 * batches : batches, [=](std::size_t sample) {
            const std::size_t batch = doubles ? sample / 2 : sample;
            if (!augments || sample % original_one_in == 0)
              return input.feed(input.load_batch(images, batch), preprocess);
            std::vector<NumberedImage> pictures;
            for (std::size_t image = batch * input.batch; pictures.size() < input.batch; ++image)
              pictures.push_back(
                  {augmented_from(images, image % images.size(), input.size, sample * input.batch + pictures.size(),
                                  is_narrow ? narrow_drawn_share : 0)});
            return input.feed(pictures, preprocess);
          }};
}

std::vector<Image> varied_copies(const ImageSet& images, const ImageInput& input, const Workers& workers) {
  std::vector<Image> copies(input.data ? 0 : (images.size() + 1) / 2);
  workers.for_each(copies.size(), [&](std::size_t index) {
    // Seeds that no picture for the calibration has.
    copies[index] = augmented_from(images, 2 * index, input.size, ~std::uint64_t{index}, 0);
  });
  return copies;
}

}  // namespace detquant
