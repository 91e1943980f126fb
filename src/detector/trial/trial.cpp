#include "detector/trial/trial.hpp"

#include <algorithm>

#include "data/augment/scenes.hpp"

namespace detquant {
namespace {

/// All images are held at once, so each shrinks until its shorter side is the input's longer one. No `Fit` needs more.
Image no_larger_than_needed(const Image& image, Size input) {
  const double gain = static_cast<double>(std::max(input.width, input.height)) / std::min(image.width, image.height);
  return gain < 1 ? resize(image, {static_cast<int>(image.width * gain), static_cast<int>(image.height * gain)})
                  : image;
}

}  // namespace

Trial::Trial(const DetectorModel& detector, const ImageSet& images, const Workers& all_workers)
    : proposer(detector), workers(all_workers) {
  std::vector<NumberedImage> loaded(images.size());
  workers.for_each(images.size(), [&](std::size_t index) {
    const NumberedImage image = detector.input.load(images[index]);
    loaded[index] = {no_larger_than_needed(image, detector.input.size), image.number};
  });
  const std::vector<std::size_t> scenes = scenes_of({loaded.begin(), loaded.end()});
  std::vector<NumberedImage> rest;
  for (std::size_t index = 0; index < loaded.size(); ++index)
    (scenes[index] == index && is_well_exposed(loaded[index]) ? images_ : rest).push_back(std::move(loaded[index]));
  varied_images_ = images_.size();
  std::ranges::move(rest, std::back_inserter(images_));
}

NumberedImage Trial::input(std::size_t image, const Preprocess& preprocess) const {
  return {fit_image(images_[image], preprocess), images_[image].number};
}

std::vector<Behaviour>& Trial::measured(std::size_t reading, const Preprocess& preprocess) {
  for (Measured& known : measured_) {
    if (known.reading == reading && known.preprocess == preprocess) return known.images;
  }
  return measured_.emplace_back(Measured{reading, preprocess}).images;
}

void Trial::measure(const std::vector<std::size_t>& readings, const Preprocess& preprocess, std::size_t count) {
  std::vector<std::size_t> wanting;
  std::vector<std::vector<Behaviour>*> results;
  std::size_t first = count;
  for (const std::size_t reading : readings) {
    std::vector<Behaviour>& known = measured(reading, preprocess);
    if (known.size() >= count) continue;
    first = std::min(first, known.size());
    known.resize(count);
    wanting.push_back(reading);
    results.push_back(&known);
  }
  if (wanting.empty()) return;
  images_used_ = std::max(images_used_, count);
  workers.for_each("Trying", count - first, [&](std::size_t task) {
    const NumberedImage image = input(first + task, preprocess);
    const std::vector<Proposals> own = proposer.propose(image, {}, preprocess, wanting);
    if (std::ranges::all_of(own, &Proposals::empty)) return;
    const std::vector<Proposals> smaller = proposer.propose(image, smaller_view, preprocess, wanting);
    const std::vector<Proposals> mirror = proposer.propose(image, mirrored_view, preprocess, wanting);
    for (std::size_t index = 0; index < wanting.size(); ++index) {
      (*results[index])[first + task] =
          behaviour_of(own[index], smaller[index], mirror[index], proposer.head(wanting[index]), preprocess.size);
    }
  });
}

std::span<const Behaviour> Trial::by_image(std::size_t reading, const Preprocess& preprocess, std::size_t count) {
  measure({reading}, preprocess, count);
  return std::span(measured(reading, preprocess)).first(count);
}

Behaviour Trial::total(std::size_t reading, const Preprocess& preprocess, std::size_t count) {
  Behaviour sum;
  for (const Behaviour& image : by_image(reading, preprocess, count)) sum += image;
  return sum;
}

std::size_t Trial::images_for(double objects, std::size_t reading, const Preprocess& preprocess) {
  std::size_t count = std::min<std::size_t>(2, size());
  while (count < size() && total(reading, preprocess, count).objects < objects) count = std::min(2 * count, size());
  return count;
}

}  // namespace detquant
