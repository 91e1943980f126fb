#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/head.hpp"
#include "detquant/interval.hpp"
#include "detquant/options.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

struct CompareOptions {
  /// A model, or a dump of its tensors: Polygraphy's or trtexec's JSON, or an .npz file. Its `weights` also serve a
  /// converted .cfg file that names none.
  ModelSource source;
  /// A model, a dump, or COCO results from the user's own pipeline. Left out with `as_precision`, or to save inputs.
  ModelSource converted;
  std::vector<ImageSource> images;
  std::optional<Precision> as_precision;  ///< Compare the source with what a plain conversion to FP16 would make of it.
  std::filesystem::path labels;           ///< Also measure mAP: see `EvalOptions`.
  /// Use only the first images. By default all that have labels, results or a dump; else 32, or 8 to save inputs.
  std::optional<std::size_t> limit;
  float conf = 0.25F;            ///< The threshold at which changes are counted.
  std::filesystem::path report;  ///< Where to write an HTML page.
  /// A folder, or a .json file, for the preprocessed images: in Polygraphy's format, and as raw files for trtexec.
  std::filesystem::path save_inputs;
  DescriptionOptions description;  ///< Of the source.
  PreprocessOptions preprocess;    ///< Of the source.
  RunOptions run;                  ///< Its runtime and provider are for the converted model.
};

/// What became of the source's detections at the `conf` threshold. One may be both moved and rescored.
struct Differences {
  std::size_t reference = 0;  ///< How many the source has.
  std::size_t missed = 0;
  std::size_t extra = 0;
  std::size_t moved = 0;
  std::size_t rescored = 0;
  std::size_t relabelled = 0;
};

struct ValueRange {
  double low = 0;
  double high = 0;
};

/// The source's values of a tensor, in bins of equal width.
struct ValueHistogram {
  ValueRange span;
  std::vector<std::size_t> counts;
  std::optional<ValueRange> range;  ///< What the converted model can hold there.
};

struct Finding {
  std::string cause;          ///< Such as "clipped_range", or "unknown": see docs/diagnosing.md.
  std::string source_tensor;  ///< The first wrong tensor and the node that makes it. Empty where only boxes were seen.
  std::string converted_tensor;
  std::string source_node;
  std::string converted_node;
  std::string message;
  std::string evidence;
  std::string fix;
  std::vector<std::string> float_nodes;  ///< For rounding: the source's nodes to leave unquantized.
  std::optional<double> effect;          ///< How far its error alone changes the best candidates, 0 to 1.
  std::optional<double> recovered;       ///< The share of the change that goes when the source's tensor is put back.
  std::optional<ValueHistogram> histogram;
};

/// Errors are relative to the spread of the source's tensor, on the image that differs most.
struct LayerError {
  std::string source_tensor;
  std::string converted_tensor;
  std::optional<double> own;  ///< What the layer makes from the source's inputs. Absent between two dumps.
  double total = 0;           ///< With what it inherits.
};

struct LabelledComparison {
  double source_map = 0;
  double converted_map = 0;
  Interval difference;
};

struct SavedInputs {
  std::filesystem::path polygraphy;
  std::vector<std::string> trtexec;  ///< For each run, the value of --loadInputs.
};

struct CompareResult {
  std::string source;
  std::string converted;  ///< Empty if inputs were only saved.
  bool passed = false;    ///< The results agree, and nothing was found.
  std::string verdict;
  std::size_t images = 0;
  std::optional<HeadSummary> head;
  std::optional<PreprocessChoice> preprocess;
  std::optional<double> agreement;  ///< 0 to 100. For an unknown head it is judged by the output tensors.
  std::optional<double> keypoint_agreement;
  std::optional<double> mask_agreement;
  float conf = 0;
  std::optional<Differences> changes;
  std::optional<LabelledComparison> labelled;
  std::vector<std::string> seen;  ///< The stages of the converted side that were looked at, and those that were not.
  std::vector<std::string> not_seen;
  std::vector<Finding> findings;    ///< Worst first.
  std::optional<double> recovered;  ///< With the tensors of all findings put back.
  std::vector<LayerError> layers;   ///< In the order in which they run.
  std::optional<SavedInputs> saved_inputs;
  std::filesystem::path report;
  std::vector<std::string> warnings;
};

/// Says whether a converted detector agrees with its source and, if not, names the layer, the cause and the fix.
CompareResult compare(const CompareOptions& options);

}  // namespace detquant
