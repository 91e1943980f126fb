#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/interval.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct EvalOptions {
  std::vector<ModelSource> models;  ///< With no `images`, the last of these that are no models are the images.
  std::vector<ImageSource> images;
  /// A COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files; a data.yaml as `images` brings its own.
  /// Without labels, models are judged against the first.
  std::filesystem::path labels;
  std::optional<std::size_t> limit;  ///< Use only the first images: by id with COCO labels, else by name.
  DetectionOptions detection;
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;
  std::filesystem::path report;  ///< A page that plots each model's accuracy against its time.
};

/// COCO's twelve figures, in points. One is absent where the labels have no object of its kind.
struct CocoFigures {
  std::optional<double> map, map50, map75, map_small, map_medium, map_large;
  std::optional<double> mar1, mar10, mar100, mar_small, mar_medium, mar_large;
};

struct ClassScore {
  int index = 0;
  std::string name;
  std::size_t objects = 0;
  double map = 0;
  double map50 = 0;
};

/// For key points or masks. The first three need labels that have them, and the last is for a run without labels.
struct TaskScore {
  std::optional<double> map, map50;
  std::optional<Interval> difference;
  std::optional<double> agreement;
};

struct ModelScore {
  std::string model;
  PreprocessChoice preprocess;
  std::optional<CocoFigures> coco;     ///< With labels.
  std::vector<ClassScore> classes;     ///< With labels: the classes that occur in them.
  std::optional<Interval> difference;  ///< With labels: its mAP less the first model's, by a paired bootstrap.
  std::optional<double> agreement;     ///< Without labels: with the first model, 0 to 100.
  std::optional<TaskScore> keypoints, masks;
  std::size_t bytes = 0;     ///< Of its files.
  std::optional<double> ms;  ///< For one run on one thread. Taken if there are several models, or a report.
};

struct EvalResult {
  std::size_t images = 0;
  std::vector<ModelScore> models;
  std::vector<std::string> warnings;
  std::filesystem::path report;
};

/// Scores detectors against labels, or against the first of them.
EvalResult eval(const EvalOptions& options);

}  // namespace detquant
