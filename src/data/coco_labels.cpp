#include <map>

#include "data/coco_file.hpp"
#include "data/label_formats.hpp"
#include "data/pairing.hpp"
#include "data/readable.hpp"
#include "data/size_check.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// The given images by their position in `coco.images`. Warns of what is left over on either side.
std::map<std::size_t, fs::path> pair_with_coco(const CocoFile& coco, const LabelRequest& request, Warnings& warnings) {
  const std::string source = request.labels.string();
  std::vector<fs::path> given;
  std::vector<fs::path> listed;
  for (const fs::path& image : request.images) given.push_back(fs::absolute(image).lexically_normal());
  for (const CocoImage& image : coco.images) listed.push_back(image.file);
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
    warnings.push_back(fmt::format("{}: images that it does not list are left out: {}", source, first_few(unlisted)));
  }
  if (!absent.empty()) {
    warnings.push_back(fmt::format("{}: it lists images that were not given: {}", source, first_few(absent)));
  }
  return files;
}

}  // namespace

LabelledImages read_coco_labels(const LabelRequest& request, const Workers& workers, Warnings& warnings) {
  const CocoFile coco = read_coco_file(request.labels, warnings);
  ImageSet candidates;
  std::vector<const CocoImage*> entries;
  for (const auto& [position, file] : pair_with_coco(coco, request, warnings)) {
    candidates.emplace_back(file);
    entries.push_back(&coco.images[position]);
  }
  const ClassMap map = map_categories(coco.categories, request.classes, request.labels, warnings);

  LabelledImages result{.class_names = map.names};
  SizeCheck sizes;
  for (const auto& [index, size] : first_readable(candidates, request.limit, workers, warnings)) {
    const CocoImage& entry = *entries[index];
    sizes.compare(entry.file, size, entry.size);
    result.images.push_back(candidates[index]);
    relabel(result.truths.emplace_back(entry.truths), map);
  }
  sizes.warn(request.labels, warnings);
  return result;
}

}  // namespace detquant
