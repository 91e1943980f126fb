#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "data/labels/class_names.hpp"
#include "data/labels/label_folder.hpp"
#include "data/labels/label_list.hpp"
#include "data/labels/pairing.hpp"
#include "data/labels/plausible.hpp"
#include "data/sources/readable.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The given images by their position in `list.images`. Warns of what is left over on either side.
std::map<std::size_t, fs::path> pair_with_list(const LabelList& list, const LabelRequest& request) {
  const std::string source = request.labels.string();
  std::vector<fs::path> given;
  std::vector<fs::path> listed;
  for (const fs::path& image : request.images) given.push_back(fs::absolute(image).lexically_normal());
  for (const ListedImage& image : list.images) listed.push_back(image.file);
  if (listed.empty()) fail("{}: it lists no images", source);

  const auto pairs = pair_by_path(given, listed, request.labels);
  std::map<std::size_t, fs::path> files;
  std::vector<std::string> unlisted;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    if (pairs[index]) {
      files.emplace(*pairs[index], request.images[index]);
    } else {
      unlisted.push_back(request.images[index].string());
    }
  }
  if (files.empty()) {
    fail("{}: the labels match none of the images: they name files like {}, but the images are like {}", source,
         listed.front().string(), request.images.front().string());
  }
  std::vector<std::string> absent;
  for (std::size_t index = 0; index < listed.size(); ++index) {
    if (!files.contains(index)) absent.push_back(listed[index].string());
  }
  if (!unlisted.empty()) {
    request.warnings.push_back(
        fmt::format("{}: images that it does not list are left out: {}", source, first_few(unlisted)));
  }
  if (!absent.empty()) {
    request.warnings.push_back(fmt::format("{}: it lists images that were not given: {}", source, first_few(absent)));
  }
  return files;
}

/// For LVIS: a crowd box over the whole image makes COCO's metric ignore a class that was not fully labelled.
void pass_over_incomplete(const std::vector<int>& complete, const ClassMap& map, Size size,
                          GroundTruths& ground_truths) {
  const Box whole{0, 0, static_cast<double>(size.width), static_cast<double>(size.height)};
  for (int category = 0; category < std::ssize(map.indices); ++category) {
    if (map.indices[category] && !std::ranges::binary_search(complete, category))
      ground_truths.push_back({whole, category, whole.area(), true});
  }
}

/// `entries` has each candidate's labels.
LabelledImages gather(const ImageSet& candidates, const std::vector<const ListedImage*>& entries, const ClassMap& map,
                      const LabelRequest& request) {
  std::vector<SizedLabels> images;
  for (const auto& [index, size] : first_readable(candidates, request.limit, request.workers, request.warnings))
    images.push_back(
        {index, std::get<fs::path>(candidates[index]), size, entries[index]->size, entries[index]->ground_truths});
  fit_labels_to_images(images, request.labels, request.warnings);
  LabelledImages result{.class_names = map.names};
  for (SizedLabels& image : images) {
    if (const auto& complete = entries[image.index]->complete)
      pass_over_incomplete(*complete, map, image.size, image.ground_truths);
    for (GroundTruth& object : image.ground_truths) {
      if (object.mask) object.mask = std::make_shared<const Mask>(resized(*object.mask, image.size));
    }
    relabel(image.ground_truths, map);
    result.images.push_back(candidates[image.index]);
    result.ground_truths.push_back(std::move(image.ground_truths));
  }
  return result;
}

}  // namespace

LabelledImages read_listed_labels(const LabelRequest& request) {
  const LabelList list = extension_of(request.labels) == ".xml"
                             ? read_cvat_file(request.labels)
                             : read_coco_file(request.labels, request.warnings, request.classes.has_masks);
  ImageSet candidates;
  std::vector<const ListedImage*> entries;
  for (const auto& [position, file] : pair_with_list(list, request)) {
    candidates.emplace_back(file);
    entries.push_back(&list.images[position]);
  }
  const ClassMap map = (list.is_ordered ? map_categories : map_unordered)(list.categories, request.classes,
                                                                          request.labels, request.warnings);
  return gather(candidates, entries, map, request);
}

LabelledImages read_folder_labels(const LabelFolder& folder, const std::vector<fs::path>& files,
                                  const LabelRequest& request) {
  const std::vector<std::string> names =
      folder.names_file.empty() ? std::vector<std::string>{} : read_class_names(folder.names_file);
  LabelList list;
  for (const std::string& name : names) list.categories.push_back({.name = name, .used = true});
  const auto add_file = folder.extension == ".xml"   ? add_voc_file
                        : folder.extension == ".txt" ? add_dota_file
                                                     : add_labelme_file;
  // Also those past the limit, so that the classes do not depend on it.
  for (const fs::path& file : files) {
    if (file.empty()) list.images.emplace_back();
    if (!file.empty()) add_file(file, list);
    if (!names.empty() && list.categories.size() > names.size())
      fail("{}: the class {:?} is not in {}", file.string(), list.categories[names.size()].name,
           folder.names_file.string());
  }
  if (folder.extension == ".xml") count_pixels_from_zero(list);
  const ClassMap map = names.empty()
                           ? map_unordered(list.categories, request.classes, request.labels, request.warnings)
                           : map_categories(list.categories, request.classes, folder.names_file, request.warnings);
  std::vector<const ListedImage*> entries;
  for (const ListedImage& image : list.images) entries.push_back(&image);
  return gather({request.images.begin(), request.images.end()}, entries, map, request);
}

}  // namespace detquant
