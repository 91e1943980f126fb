#include "calibrate/samples.hpp"

#include <algorithm>
#include <memory>

#include "calibrate/pictures.hpp"
#include "data/augment/scenes.hpp"

namespace detquant {
namespace {

/// With no more images, augmented pictures are added to them. With more, they take the place of every other one.
constexpr std::size_t most_doubled = 36;
/// Fewer scenes leave many channels quiet, however they are varied, so drawn ones stand in for the rest of the world.
constexpr std::size_t few_scenes = 12;
constexpr double narrow_drawn_share = 0.4;
/// The frames of one scene say little more than a few of them do.
constexpr std::size_t narrow_original_one_in = 6;

/// In training, of the samples that are photos as they are. Those come back, and could be learned by heart.
constexpr double original_share = 0.125;
/// Of the others, those with new colours too. The rest look like what the model will see.
constexpr double recoloured_share = 0.4;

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

Samples calibration_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                            bool may_augment) {
  const std::size_t batches = input.batches(images);
  const bool augments = may_augment && !input.data;
  const bool doubles = augments && images.size() <= most_doubled;
  const bool is_narrow = augments && shows_few_scenes(images);
  // They take turns, since the gradients and GPTQ use only the first samples.
  const std::size_t original_one_in = is_narrow ? narrow_original_one_in : 2;
  const auto augmented = std::make_shared<AugmentedPictures>(images, input.size);
  return {doubles ? 2 * batches : batches, [=](std::size_t sample) {
            const std::size_t batch = doubles ? sample / 2 : sample;
            if (!augments || sample % original_one_in == 0)
              return input.feed(input.load_batch(images, batch), preprocess);
            std::vector<NumberedImage> pictures;
            for (std::size_t image = batch * input.batch; pictures.size() < input.batch; ++image)
              pictures.push_back(
                  {augmented->make(image, sample * input.batch + pictures.size(), is_narrow ? narrow_drawn_share : 0)});
            return input.feed(pictures, preprocess);
          }};
}

Samples training_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess,
                         bool may_augment) {
  const std::size_t batches = input.batches(images);
  const auto original = [=](std::size_t batch) { return input.feed(input.load_batch(images, batch), preprocess); };
  if (!may_augment || input.data) return {batches, original};
  const double drawn_share = shows_few_scenes(images) ? narrow_drawn_share : 0;
  const auto augmented = std::make_shared<AugmentedPictures>(images, input.size);
  return {SIZE_MAX, [=](std::size_t sample) {
            Random random(sample);
            if (random.unit() < original_share) return original(random.below(batches));
            std::vector<NumberedImage> pictures;
            while (pictures.size() < input.batch) {
              const Colours colours = random.unit() < recoloured_share ? Colours::varied : Colours::kept;
              const std::size_t first = random.below(images.size());
              pictures.push_back({augmented->make(first, random.bits(), drawn_share, colours)});
            }
            return input.feed(pictures, preprocess);
          }};
}

Samples held_out_samples(const ImageSet& images, const ImageInput& input, const Preprocess& preprocess) {
  const std::size_t batches = input.batches(images);
  const auto augmented = std::make_shared<AugmentedPictures>(images, input.size);
  return {input.data ? batches : 2 * batches, [=](std::size_t sample) {
            if (sample < batches) return input.feed(input.load_batch(images, sample), preprocess);
            std::vector<NumberedImage> pictures;
            for (std::size_t image = (sample - batches) * input.batch; pictures.size() < input.batch; ++image)
              pictures.push_back({augmented->make(image, image, 0, Colours::kept)});
            return input.feed(pictures, preprocess);
          }};
}

std::vector<Image> varied_copies(const ImageSet& images, const ImageInput& input, const Workers& workers) {
  std::vector<Image> copies(input.data ? 0 : (images.size() + 1) / 2);
  AugmentedPictures augmented(images, input.size);
  workers.for_each(copies.size(), [&](std::size_t index) {
    // Seeds that no picture for the calibration has.
    copies[index] = augmented.make(2 * index, ~std::uint64_t{index}, 0);
  });
  return copies;
}

}  // namespace detquant
