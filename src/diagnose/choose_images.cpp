#include <algorithm>

#include "core/files.hpp"
#include "data/labels/label_list.hpp"
#include "data/sources/readable.hpp"
#include "detector/preprocess/input_data.hpp"
#include "diagnose/comparison.hpp"

namespace detquant {
namespace {

constexpr std::size_t usual_compared = 32;  ///< Without labels: enough for agreement, and still quick.
constexpr std::size_t usual_saved = 8;      ///< Fewer, since a dump of all tensors is large for each.

const std::filesystem::path& file_of(const ImageRef& image) { return std::get<std::filesystem::path>(image); }

/// By file name, the ids that COCO labels give.
std::map<std::string, std::string> ids_in(const std::filesystem::path& labels) {
  std::map<std::string, std::string> ids;
  Warnings said_elsewhere;
  if (extension_of(labels) != ".json") return ids;
  for (const ListedImage& image : read_coco_file(labels, said_elsewhere).images)
    ids[image.file.filename().string()] = image.id;
  return ids;
}

/// An image that the file does not mention may have had no detections, or may never have been run.
void keep_reported(ImageSet& images, const CocoResults& results, const std::map<std::string, std::string>& ids,
                   Warnings& warnings) {
  const ImageRef first = images.front();
  const std::size_t unmentioned =
      std::erase_if(images, [&](const ImageRef& image) { return !results_for(results, image, ids); });
  if (images.empty()) {
    fail(
        "{}: it has ids like {}, but the images are like {}. An id must be an image's name, or its id in COCO --labels",
        results.label, results.by_image.begin()->first, file_of(first).string());
  }
  if (unmentioned > 0)
    warnings.push_back(
        fmt::format("{}: images that it has no detection for are left out ({})", results.label, unmentioned));
}

/// A dump is of the first images by name, whatever order the labels have.
LabelledImages in_order_of(const ImageSet& images, const LabelledImages& labelled,
                           const std::filesystem::path& labels) {
  LabelledImages ordered{images};
  for (const ImageRef& image : images) {
    const auto found = std::ranges::find(labelled.images, file_of(image), file_of);
    if (found == labelled.images.end())
      fail("{}: it has no labels for {}, which the dump was made from", labels.string(), file_of(image).string());
    ordered.ground_truths.push_back(labelled.ground_truths[found - labelled.images.begin()]);
  }
  return ordered;
}

}  // namespace

void choose_images(Comparison& comparison, const CompareOptions& options, const std::vector<ImageSource>& sources,
                   const Workers& workers, Warnings& warnings) {
  const DetectorModel& model = comparison.model();
  const std::optional<CocoResults>& results = comparison.converted.results;
  const bool only_saves = comparison.converted.label.empty();
  const std::filesystem::path labels = only_saves ? "" : labels_for(sources, options.labels);
  if (!labels.empty() || results) require_pictures(model, "compare boxes with a file's");
  ImageSet images = find_images(sources, {Split::val, usual_compared, !labels.empty()}, warnings);
  std::size_t count = options.limit.value_or(only_saves                   ? usual_saved
                                             : labels.empty() && !results ? usual_compared
                                                                          : images.size());

  const auto ids = results ? ids_in(labels) : std::map<std::string, std::string>{};
  if (results) keep_reported(images, *results, ids, warnings);
  std::optional<Dump>& dump = comparison.source.dump ? comparison.source.dump : comparison.converted.dump;
  if (dump) {
    fit_dump_to(*dump, model);
    if (dump->runs.size() > model.input.batches(images))
      fail("{}: it holds {} runs, but there are only {} images", dump->label, dump->runs.size(), images.size());
    count = std::min(options.limit.value_or(images.size()), dump->runs.size() * model.input.batch);
  }

  LabelledImages& data = comparison.data;
  if (labels.empty() || dump) {
    for (const ReadableImage& image : first_readable(images, count, workers, warnings))
      data.images.push_back(images[image.index]);
  }
  if (!labels.empty()) {
    model.known_head("score it");
    const LabelledImages labelled =
        read_labels(labels, dump ? data.images : images, model.classes(), count, workers, warnings);
    data = dump ? in_order_of(data.images, labelled, labels) : labelled;
  }
  for (const ImageRef& image : results ? data.images : ImageSet{})
    comparison.converted_found.push_back(*results_for(*results, image, ids));
}

}  // namespace detquant
