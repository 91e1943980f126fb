#include "detquant/detector.hpp"

#include <bit>
#include <mutex>

#include "adapt/resize.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/preprocess/known_preprocess.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "report/writers/draw.hpp"
#include "verbs/checks.hpp"
#include "verbs/image_result.hpp"

namespace detquant {

class Detector::State {
 public:
  /// How the model is read and fed.
  struct Settled {
    HeadSummary head;
    PreprocessChoice choice;
    std::vector<ClassCount> classes;
    Warnings warnings;
    std::optional<Predictor> predictor;
  };

  explicit State(const DetectorOptions& options)
      : workers(options.run),
        detection_(options.detection),
        flags_(options.preprocess),
        model_(load_resized(options.model, flags_.size, options.description, options.run, warnings_)) {
    const auto& sources = supply_inputs({&model_, 1}, options.description.inputs, options.images, flags_);
    require_pictures(model_, "find its boxes");
    if (!model_.input.others.empty())
      fail("{}: a Detector takes one picture at a time; for more inputs, use detect", model_.source.label);
    warn_of_shared_scale(model_.source, warnings_);
    const HeadSummary& head = model_.known_head("find its boxes").summary;
    settled_ = std::make_shared<const Settled>(Settled{head, known_preprocess(model_, flags_).choice, {}, warnings_});
    const ImageSet images = images_to_try(sources, workers, warnings_);
    is_final_ = !images.empty() || !needs_trial(model_, flags_);
    if (is_final_) settle_on(images);
  }

  std::shared_ptr<const Settled> settled() const {
    const std::scoped_lock lock(mutex_);
    return settled_;
  }

  DetectedImage detect(Picture picture) {
    const std::shared_ptr<const Settled> now = settled_for(*picture.pixels);
    NumberedImage image{std::move(*picture.pixels), 0};
    const Detections found = now->predictor->detect({&image, 1}, now->choice.preprocess, detection_).front();
    picture.pixels = std::move(static_cast<Image&>(image));
    return {result_of(picture, found, now->classes), std::move(*picture.pixels)};
  }

  const Workers workers;

 private:
  void settle_on(const ImageSet& images) {
    DetectorModel model = model_;
    Settled next{.warnings = warnings_};
    next.choice = settle(model, flags_, images, workers, next.warnings);
    next.head = model.known_head("find its boxes").summary;
    next.classes = uncounted({next.head.classes, next.head.names});
    next.predictor.emplace(model, model.source, model.engine, static_cast<int>(workers.threads()));
    settled_ = std::make_shared<const Settled>(std::move(next));
  }

  /// A camera's first frames may be dark or empty, so the trial is repeated, ever more rarely, until one is conclusive.
  std::shared_ptr<const Settled> settled_for(const Image& image) {
    const std::scoped_lock lock(mutex_);
    if (is_final_ || (settled_->predictor && !std::has_single_bit(++calls_))) return settled_;
    try {
      settle_on({&image});
    } catch (const Error&) {
      if (!settled_->predictor) throw;
    }
    is_final_ = settled_->head.confirmed;
    return settled_;
  }

  DetectionOptions detection_;
  PreprocessOptions flags_;
  Warnings warnings_;
  DetectorModel model_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Settled> settled_;
  std::size_t calls_ = 1;
  bool is_final_ = false;
};

struct DetectionStream::State {
  State(Detector its_detector, std::vector<ImageSource> its_sources)
      : detector(std::move(its_detector)), sources(std::move(its_sources)) {}

  Detector detector;
  std::vector<ImageSource> sources;
  Warnings warnings;
  PictureStream pictures{sources, std::nullopt, warnings};
  std::mutex mutex;
};

Detector::Detector(const DetectorOptions& options) {
  check_detection_options(options.detection);
  state_ = std::make_shared<State>(options);
}

DetectedImage Detector::operator()(Image image) const {
  check_pixels(image, 0);
  return state_->detect({.pixels = std::move(image)});
}

DetectedImage Detector::operator()(const std::filesystem::path& image_file) const {
  std::error_code unreadable;
  const std::optional<LiveSource> live = as_live_source(image_file);
  if (live || is_video(image_file) || std::filesystem::is_directory(image_file, unreadable)) {
    fail("{}: it holds many pictures, so pass it to stream()", live ? live->label : image_file.string());
  }
  return state_->detect({.file = image_file, .pixels = decode_image(image_file)});
}

DetectionStream Detector::stream(std::vector<ImageSource> sources) const {
  DetectionStream stream;
  stream.state_ = std::make_shared<DetectionStream::State>(*this, std::move(sources));
  stream.state_->pictures.goes_on = [state = state_] {
    state->workers.report("Waiting", 0, 0);
    return true;
  };
  return stream;
}

HeadSummary Detector::head() const { return state_->settled()->head; }
PreprocessChoice Detector::preprocess() const { return state_->settled()->choice; }
std::vector<std::string> Detector::warnings() const { return state_->settled()->warnings; }

std::optional<DetectedImage> DetectionStream::next() {
  std::unique_lock lock(state_->mutex);
  std::vector<Picture> taken = state_->pictures.take(1, state_->warnings);
  lock.unlock();
  if (taken.empty()) return std::nullopt;
  if (!taken.front().pixels) taken.front().pixels = decode_image(taken.front().file);
  return state_->detector.state_->detect(std::move(taken.front()));
}

std::vector<std::string> DetectionStream::warnings() const {
  const std::scoped_lock lock(state_->mutex);
  Warnings all = state_->warnings;
  if (const LiveReader* live = state_->pictures.live()) live->warn_of_errors(all);
  return all;
}

Image DetectedImage::plot() const {
  Image drawn = image;
  draw_detections(drawn, detections);
  return drawn;
}

std::vector<std::uint8_t> to_pixels(const RunLengths& mask) {
  const auto [width, height] = mask.size;
  const Mask runs = mask_of(read_rle_text(mask.counts), mask.size);
  std::vector<std::uint8_t> pixels(std::size_t{1} * width * height);
  for (const auto& [begin, end] : runs.runs) {
    for (std::int64_t place = begin; place < end; ++place) pixels[place % height * width + place / height] = 1;
  }
  return pixels;
}

std::string to_jpeg(const Image& image) {
  check_pixels(image, 0);
  return encode_image(image, "picture.jpg");
}

}  // namespace detquant
