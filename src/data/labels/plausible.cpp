#include "data/labels/plausible.hpp"

#include <algorithm>
#include <cmath>

#include "data/text.hpp"

namespace detquant {
namespace {

/// Sides are rounded to whole pixels when an image is resized.
constexpr double proportion_tolerance = 0.02;
/// If a larger share of the images has another aspect ratio, the whole set was changed after labelling.
constexpr double most_reshaped_share = 0.2;
/// Boxes may overhang an image where an object leaves it, but few do by a tenth of its size.
constexpr double far_overhang = 0.1;
constexpr double most_overhanging_share = 0.25;
/// A box that fills its image may overhang it a little.
constexpr double fraction_slack = 0.05;
/// With fewer boxes, every width and height may exceed its left and top by chance, and so look like a corner.
constexpr std::size_t fewest_for_corners = 8;

bool is_resized(const SizedLabels& image) { return image.labelled_size.value_or(image.size) != image.size; }

bool is_reshaped(const SizedLabels& image) {
  const Size labelled = image.labelled_size.value_or(image.size);
  const double across = static_cast<double>(image.size.width) / labelled.width;
  return std::abs(across * labelled.height / image.size.height - 1) > proportion_tolerance;
}

std::string first_few_sizes(const std::vector<SizedLabels>& images, bool (*test)(const SizedLabels&)) {
  std::vector<std::string> sizes;
  for (const SizedLabels& image : images) {
    if (!test(image)) continue;
    sizes.push_back(fmt::format("{} ({}x{}, labelled as {}x{})", image.file.string(), image.size.width,
                                image.size.height, image.labelled_size->width, image.labelled_size->height));
  }
  return first_few(sizes);
}

void follow_resizing(std::vector<SizedLabels>& images, const std::string& labels, Warnings& warnings) {
  if (const auto count = std::ranges::count_if(images, is_reshaped); count > 0) {
    const std::string sizes = first_few_sizes(images, is_reshaped);
    if (count > most_reshaped_share * images.size())
      fail("{}: the images were turned, cropped or stretched after labelling, so the boxes do not fit them: {}", labels,
           sizes);
    warnings.push_back(
        fmt::format("{}: images that were turned or cropped after labelling are left out: {}", labels, sizes));
    std::erase_if(images, is_reshaped);
  }
  if (std::ranges::none_of(images, is_resized)) return;
  warnings.push_back(fmt::format("{}: boxes were scaled along with images that were resized after labelling: {}",
                                 labels, first_few_sizes(images, is_resized)));
  for (SizedLabels& image : images) {
    const double across = static_cast<double>(image.size.width) / image.labelled_size.value_or(image.size).width;
    const double down = static_cast<double>(image.size.height) / image.labelled_size.value_or(image.size).height;
    for (auto& [box, label, area, crowd, keypoints, mask, outline_area, oriented] : image.ground_truths) {
      for (KeyPoint& point : keypoints) point = {point.x * across, point.y * down, point.score};
      box = {box.left * across, box.top * down, box.right * across, box.bottom * down};
      if (oriented) oriented = scaled(*oriented, across, down);
      area *= across * down;
    }
  }
}

void check_pixels_of(const std::vector<SizedLabels>& images, const std::string& labels) {
  std::size_t boxes = 0;
  std::size_t fractions = 0;
  bool has_parts = false;
  std::size_t overhanging = 0;
  std::size_t like_corners = 0;
  for (const auto& [index, file, size, labelled_size, ground_truths] : images) {
    for (const auto& [box, label, area, crowd, keypoints, mask, outline_area, oriented] : ground_truths) {
      ++boxes;
      if (std::max({box.left, box.top, box.side(0), box.side(1)}) <= 1 + fraction_slack) ++fractions;
      if (box.area() != std::round(box.area())) has_parts = true;
      if (box.right > (1 + far_overhang) * size.width || box.bottom > (1 + far_overhang) * size.height) ++overhanging;
      const bool size_fits = box.side(0) <= size.width + 1 && box.side(1) <= size.height + 1;
      if (size_fits && box.side(0) >= box.left && box.side(1) >= box.top) ++like_corners;
    }
  }
  if (has_parts && fractions == boxes)
    fail(
        "{}: its boxes are no larger than a pixel, so they must be fractions of the image's size; this format has "
        "pixels",
        labels);
  if (boxes >= fewest_for_corners && like_corners == boxes && overhanging > 0) {
    fail(
        "{}: its boxes reach out of their images, and must be two corners; COCO's are the left, the top, the width "
        "and the height",
        labels);
  }
  if (overhanging > most_overhanging_share * boxes + 1)
    fail("{}: {} of its {} boxes reach far out of their images, so it must be for other images", labels, overhanging,
         boxes);
}

}  // namespace

void fit_labels_to_images(std::vector<SizedLabels>& images, const std::filesystem::path& labels, Warnings& warnings) {
  follow_resizing(images, labels.string(), warnings);
  check_pixels_of(images, labels.string());
}

}  // namespace detquant
