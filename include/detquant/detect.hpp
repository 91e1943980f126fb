#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/head.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct DetectOptions {
  ModelSource model;
  /// Taken in this order, and a video frame by frame. Or one live source: a camera's number or device, "-" for standard
  /// input, or a stream's URL. That runs until it ends, or until `on_progress` throws, and its output is kept either
  /// way.
  std::vector<ImageSource> images;
  /// Its extension picks what is written: a picture, a video, JSON lines (.jsonl), COCO results (.json) or, with none,
  /// a folder of pictures. By default NAME.detected.EXT for one image or video, else the folder "detected".
  std::filesystem::path output;
  /// Fills the result's `results`, which grow with the source. There is then no default output.
  bool keep_results = false;
  std::optional<std::size_t> limit;  ///< Use only the first images or frames.
  DetectionOptions detection{.conf = 0.25F};
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;
  bool show = false;  ///< In a window, through ffplay. There is then no default output.
};

/// A mask in COCO's compressed RLE, as pycocotools reads it.
struct RunLengths {
  Size size;
  std::string counts;
};

struct DetectedObject {
  std::array<float, 4> box{};  ///< Left, top, right and bottom, in the image's pixels.
  float score = 0;
  int class_index = 0;
  std::string class_name;                       ///< The index as text, where the class has no name.
  std::vector<std::array<float, 3>> keypoints;  ///< Each is x and y in the image's pixels, and a score.
  std::optional<RunLengths> mask;
  /// For a turned box: its centre, width, height, and angle in radians, clockwise. `box` is the upright one around it.
  std::optional<std::array<float, 5>> oriented_box;
};

/// What was found in one image or frame.
struct ImageResult {
  std::filesystem::path file;        ///< Empty for an image in memory.
  std::optional<std::size_t> frame;  ///< In a video, from 0.
  Size size;
  std::vector<DetectedObject> detections;  ///< Best first.
};

struct ClassCount {
  int index = 0;
  std::string name;
  std::size_t detections = 0;
};

struct DetectResult {
  std::filesystem::path output;  ///< Empty if nothing was written.
  HeadSummary head;
  PreprocessChoice preprocess;
  std::size_t images = 0;  ///< Frames count as images.
  std::size_t detections = 0;
  std::vector<ClassCount> classes;  ///< Those that were found, the commonest first.
  double fps = 0;                   ///< Images a second, with reading and writing.
  std::optional<std::vector<ImageResult>> results;
  std::vector<std::string> warnings;
  std::optional<std::size_t> dropped;  ///< For a live source: the frames that were passed over to keep up.
};

/// Finds objects in images or videos, and draws or lists them.
DetectResult detect(const DetectOptions& options);

}  // namespace detquant
