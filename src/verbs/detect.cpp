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
#include "report/writers/draw.hpp"
#include "report/writers/window.hpp"
#include "verbs/checks.hpp"
#include "verbs/image_result.hpp"

namespace detquant {
namespace {

/// A batch on its way from the source to the output. All lists but the last run in step.
struct Batch {
  std::vector<Picture> pictures;
  std::vector<ImageResult> results;
  std::vector<std::string> rendered;
  std::vector<Image> shown;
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
ImageSet images_for_trial(const DetectorModel& detector, const PreprocessOptions& flags, PictureStream& pictures,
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

void count(const ImageResult& image, DetectResult& result) {
  ++result.images;
  result.detections += image.detections.size();
  for (const DetectedObject& object : image.detections) ++result.classes[object.class_index].detections;
  if (result.results) result.results->push_back(image);
}

/// Reports a run's progress from any thread. What cancels other work ends a live run, so that its output is kept.
class RunState {
 public:
  RunState(const Workers& workers, const PictureStream& pictures) : workers_(workers), pictures_(pictures) {}

  bool goes_on(std::size_t more_done = 0) {
    const std::scoped_lock lock(mutex_);
    done_ += more_done;
    try {
      if (!has_ended_) workers_.report("Detecting", done_, pictures_.live() ? 0 : pictures_.size());
    } catch (const Interrupted&) {
      if (!pictures_.live() || done_ == 0) throw;
      has_ended_ = true;
    }
    return !has_ended_;
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }

 private:
  const Workers& workers_;
  const PictureStream& pictures_;
  std::mutex mutex_;
  std::size_t done_ = 0;
  bool has_ended_ = false;
};

void detect_stream(const DetectorModel& detector, const DetectOptions& options, PictureStream& pictures,
                   DetectionWriter* writer, const Workers& workers, DetectResult& result) {
  const Predictor predictor(detector);
  std::vector<std::string> problems;
  std::optional<Window> window;
  if (options.show) window.emplace(pictures);
  RunState state(workers, pictures);
  pictures.goes_on = [&] { return state.goes_on(); };
  // Closing the window ends the run, unless that would cut a file's output short.
  const bool ends_with_window = pictures.live() || (writer == nullptr && !options.keep_results);
  const auto take = [&] {
    return !window || state.goes_on() ? pictures.take(detector.input.batch, result.warnings) : std::vector<Picture>{};
  };
  const auto work = [&](std::vector<Picture>& taken) {
    Batch batch = decode(taken);
    std::vector<NumberedImage> images;
    for (const Picture& picture : batch.pictures) {
      const InputData* data = detector.input.data.get();
      images.push_back(
          {*picture.pixels, data && !picture.file.empty() ? data->number_of(picture.file) : picture.position});
    }
    if (images.empty()) return batch;
    const std::vector<Detections> found = predictor.detect(images, result.preprocess.preprocess, options.detection);
    for (std::size_t index = 0; index < found.size(); ++index) {
      batch.results.push_back(result_of(batch.pictures[index], found[index], result.classes));
      if (window)
        draw_detections(batch.shown.emplace_back(*batch.pictures[index].pixels), batch.results[index].detections);
      if (writer != nullptr) batch.rendered.push_back(writer->render(batch.pictures[index], batch.results[index]));
    }
    return batch;
  };
  const auto give = [&](const Batch& batch) {
    for (std::size_t index = 0; index < batch.results.size(); ++index) {
      if (writer != nullptr) writer->write(batch.pictures[index], batch.rendered[index]);
      count(batch.results[index], result);
      if (window && !window->show(batch.shown[index]) && ends_with_window) state.end();
    }
    problems.insert(problems.end(), batch.problems.begin(), batch.problems.end());
    state.goes_on(batch.results.size() + batch.problems.size());
  };

  state.goes_on();
  const auto start = std::chrono::steady_clock::now();
  try {
    run_pipeline(workers, pictures.size(), take, work, give);
  } catch (const Error& error) {
    if (!pictures.live() || result.images == 0) throw;
    result.warnings.push_back(fmt::format("the run ended early: {}", error.what()));
  } catch (...) {
    if (pictures.live() && result.images > 0 && writer != nullptr) writer->finish(result.warnings);
    throw;
  }
  report_skipped(problems, result.images, result.warnings);
  if (writer != nullptr) writer->finish(result.warnings);
  result.fps = result.images / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (const LiveReader* live = pictures.live()) {
    result.dropped = live->dropped();
    live->warn_of_errors(result.warnings);
  } else if (window) {
    window->wait([&] { state.goes_on(); });
  }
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
  pictures.goes_on = [&] {
    workers.report("Waiting", 0, 0);
    return true;
  };
  const ImageSet tried = images_for_trial(detector, options.preprocess, pictures, workers);
  result.preprocess = settle(detector, options.preprocess, tried, workers, result.warnings);
  result.head = detector.known_head("find its boxes").summary;
  result.classes = uncounted({result.head.classes, result.head.names});
  if (options.keep_results) result.results.emplace();
  if (!options.keep_results && !options.show && result.output.empty()) result.output = default_output(pictures);
  const std::unique_ptr<DetectionWriter> writer = writer_for(options, pictures, result);

  detect_stream(detector, options, pictures, writer.get(), workers, result);
  std::erase_if(result.classes, [](const ClassCount& entry) { return entry.detections == 0; });
  std::ranges::stable_sort(result.classes, std::greater(), &ClassCount::detections);
  return result;
}

}  // namespace detquant
