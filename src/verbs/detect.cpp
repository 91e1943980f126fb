#include "detquant/detect.hpp"

#include <algorithm>
#include <chrono>

#include "adapt/resize.hpp"
#include "chain/source.hpp"
#include "core/pipeline.hpp"
#include "data/images/decode.hpp"
#include "data/sources/readable.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "report/writers/detection_writer.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

/// A batch on its way from the source to the output. The first three lists run in step.
struct Batch {
  std::vector<Picture> pictures;
  std::vector<ImageResult> results;
  std::vector<std::string> rendered;
  std::vector<std::string> problems;  ///< Of the files that did not decode.
};

std::unique_ptr<DetectionWriter> writer_for(const DetectOptions& options, const PictureStream& pictures,
                                            const DetectResult& result) {
  if (result.output.empty()) return nullptr;
  WriterRequest request{result.output,
                        pictures,
                        files_read(options.description, options.images, pictures.files()),
                        result.head.classes,
                        options.run.overwrite,
                        !options.output.empty()};
  if (!options.model.path.empty()) request.inputs = source_files(options.model, request.inputs);
  return open_writer(request);
}

/// Sampling a video means decoding all of it, so that is done only if there is something to try.
ImageSet images_for_trial(const DetectorModel& detector, const PreprocessOptions& flags, const PictureStream& pictures,
                          const Workers& workers) {
  if (!needs_trial(detector, flags)) return {};
  Warnings said_later;
  return draw_images(pictures.with_sampled_frames(most_trial_images), most_trial_images, workers, said_later);
}

Batch decode(std::vector<Picture>& pictures) {
  Batch batch;
  for (Picture& picture : pictures) {
    try {
      if (!picture.pixels) picture.pixels = decode_image(picture.file);
      batch.pictures.push_back(std::move(picture));
    } catch (const Error& error) {
      batch.problems.emplace_back(error.what());
    }
  }
  return batch;
}

ImageResult result_of(const Picture& picture, const Detections& found, const std::vector<ClassCount>& classes) {
  ImageResult result{picture.file, picture.frame, {picture.pixels->width, picture.pixels->height}};
  for (const auto& [box, score, label, candidate, keypoints, mask, oriented] : found) {
    const std::array corners{static_cast<float>(box.left), static_cast<float>(box.top), static_cast<float>(box.right),
                             static_cast<float>(box.bottom)};
    DetectedObject& object = result.detections.emplace_back(DetectedObject{corners, score, label, classes[label].name});
    for (const KeyPoint& point : keypoints)
      object.keypoints.push_back({static_cast<float>(point.x), static_cast<float>(point.y), point.score});
    if (mask) object.mask = {mask->size, to_rle_text(*mask)};
    if (oriented) {
      const std::array numbers{oriented->x, oriented->y, oriented->width, oriented->height, oriented->angle};
      std::ranges::copy(numbers, object.oriented_box.emplace().begin());
    }
  }
  return result;
}

std::vector<ClassCount> uncounted(const ModelClasses& model) {
  std::vector<ClassCount> classes;
  for (int index = 0; index < model.count; ++index) {
    const bool has_name = index < std::ssize(model.names) && !model.names[index].empty();
    classes.push_back({index, has_name ? model.names[index] : std::to_string(index)});
  }
  return classes;
}

void count(const ImageResult& image, DetectResult& result) {
  ++result.images;
  result.detections += image.detections.size();
  for (const DetectedObject& object : image.detections) ++result.classes[object.class_index].detections;
  if (result.results) result.results->push_back(image);
}

void detect_stream(const DetectorModel& detector, const DetectionOptions& options, PictureStream& pictures,
                   DetectionWriter* writer, const Workers& workers, DetectResult& result) {
  const Predictor predictor(detector);
  std::vector<std::string> problems;
  const auto take = [&] { return pictures.take(detector.input.batch, result.warnings); };
  const auto work = [&](std::vector<Picture>& taken) {
    Batch batch = decode(taken);
    std::vector<NumberedImage> images;
    for (const Picture& picture : batch.pictures) {
      const InputData* data = detector.input.data.get();
      images.push_back(
          {*picture.pixels, data && !picture.file.empty() ? data->number_of(picture.file) : picture.position});
    }
    if (images.empty()) return batch;
    const std::vector<Detections> found = predictor.detect(images, result.preprocess.preprocess, options);
    for (std::size_t index = 0; index < found.size(); ++index) {
      batch.results.push_back(result_of(batch.pictures[index], found[index], result.classes));
      if (writer != nullptr) batch.rendered.push_back(writer->render(batch.pictures[index], batch.results[index]));
    }
    return batch;
  };
  const auto give = [&](const Batch& batch) {
    for (std::size_t index = 0; index < batch.results.size(); ++index) {
      if (writer != nullptr) writer->write(batch.pictures[index], batch.rendered[index]);
      count(batch.results[index], result);
    }
    problems.insert(problems.end(), batch.problems.begin(), batch.problems.end());
    workers.report("Detecting", result.images + problems.size(), pictures.size());
  };

  workers.report("Detecting", 0, pictures.size());
  const auto start = std::chrono::steady_clock::now();
  run_pipeline(workers, pictures.size(), take, work, give);
  report_skipped(problems, result.images, result.warnings);
  if (writer != nullptr) writer->finish(result.warnings);
  result.fps = result.images / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

DetectResult detect(const DetectOptions& options) {
  if (options.limit == 0U) fail("--limit must be 1 or more");
  check_detection_options(options.detection);
  const Workers workers(options.run);
  DetectResult result{.output = options.output};
  DetectorModel detector =
      load_resized(options.model, options.preprocess.size, options.description, options.run, result.warnings);
  const auto& sources = supply_inputs({&detector, 1}, options.description.inputs, options.images, options.preprocess);
  require_pictures(detector, "find its boxes");
  warn_of_shared_scale(detector.source, result.warnings);
  detector.known_head("find its boxes");
  PictureStream pictures(sources, options.limit, result.warnings);
  const ImageSet tried = images_for_trial(detector, options.preprocess, pictures, workers);
  result.preprocess = settle(detector, options.preprocess, tried, workers, result.warnings);
  result.head = detector.known_head("find its boxes").summary;
  result.classes = uncounted({result.head.classes, result.head.names});
  if (options.keep_results) result.results.emplace();
  if (!options.keep_results && result.output.empty()) result.output = default_output(pictures);
  const std::unique_ptr<DetectionWriter> writer = writer_for(options, pictures, result);

  detect_stream(detector, options.detection, pictures, writer.get(), workers, result);
  std::erase_if(result.classes, [](const ClassCount& entry) { return entry.detections == 0; });
  std::ranges::stable_sort(result.classes, std::greater(), &ClassCount::detections);
  return result;
}

}  // namespace detquant
