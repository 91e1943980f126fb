#pragma once

#include <memory>

#include "detquant/detect.hpp"

namespace detquant {

struct DetectorOptions {
  ModelSource model;
  /// What to try the head and the preprocessing on, where the model does not state them. By default, the first images
  /// that it is called with.
  std::vector<ImageSource> images;
  DetectionOptions detection{.conf = 0.25F};
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;  ///< Here `threads` is what each call runs on.
};

/// What was found in an image, and that image.
struct DetectedImage : ImageResult {
  Image image;

  /// The image with the detections drawn on it.
  Image plot() const;
};

/// Gives one result at a time, and reads no further than that.
class DetectionStream {
 public:
  /// Nothing at the end. A live source's frames are dropped if they come faster than this is called.
  std::optional<DetectedImage> next();
  /// Of the videos that were skipped or damaged so far.
  std::vector<std::string> warnings() const;

 private:
  friend class Detector;
  struct State;
  std::shared_ptr<State> state_;
};

/// A model that is loaded once and then run on many images. Several threads may call it at once, and copies share it.
class Detector {
 public:
  explicit Detector(const DetectorOptions& options);
  explicit Detector(const std::filesystem::path& model) : Detector(DetectorOptions{.model = {.path = model}}) {}

  DetectedImage operator()(Image image) const;
  DetectedImage operator()(const std::filesystem::path& image_file) const;
  /// For any sources that `detect` takes.
  DetectionStream stream(std::vector<ImageSource> sources) const;

  /// These three may change with the first calls, while the preprocessing is being tried.
  HeadSummary head() const;
  PreprocessChoice preprocess() const;
  std::vector<std::string> warnings() const;

 private:
  friend class DetectionStream;
  class State;
  std::shared_ptr<State> state_;
};

/// 1 for each pixel of the mask and 0 for the others, row by row.
std::vector<std::uint8_t> to_pixels(const RunLengths& mask);

/// The bytes of a JPEG file.
std::string to_jpeg(const Image& image);

}  // namespace detquant
