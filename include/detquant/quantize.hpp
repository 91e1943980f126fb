#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "detquant/chain.hpp"
#include "detquant/compilers.hpp"
#include "detquant/description.hpp"
#include "detquant/halves.hpp"
#include "detquant/head.hpp"
#include "detquant/interval.hpp"
#include "detquant/options.hpp"
#include "detquant/port.hpp"
#include "detquant/preprocess.hpp"
#include "detquant/sources.hpp"

namespace detquant {

enum class Effort {
  quick,     ///< Ranges only.
  normal,    ///< Also refits the weights, and spends precision on the layers that need it.
  thorough,  ///< Then trains the result against the float model.
};

/// The type of a model's inputs and outputs, and of a chain's joints.
enum class Io { floats, uint8, int8 };

enum class ActivationBits { eight, sixteen };

struct QuantizeOptions {
  ModelSource model;
  std::vector<ImageSource> images;
  /// By default NAME.int8.onnx or NAME.int8.tflite in the working directory. A model in memory with no output is only
  /// returned. A chain gives NAME.int8.yaml with its parts beside it, or one merged model if the output names one.
  std::filesystem::path output;
  std::vector<std::string> from;  ///< Quantize only the part between these, as `slice` cuts it.
  std::vector<std::string> to;
  std::optional<Target> target;  ///< By default LiteRT if the output is a .tflite file, else ONNX Runtime.
  Precision precision = Precision::int8;
  bool per_tensor = false;    ///< One weight scale for each layer, not for each filter.
  bool full_integer = false;  ///< No float operator between the input and the outputs.
  bool keep_decode = false;   ///< With `full_integer`: keep the decode inside, with coordinates in 0..1.
  std::optional<Io> io;       ///< By default the source's types; with `full_integer`, the target's 8-bit type.
  std::optional<ActivationBits> activations;        ///< By default the search chooses, where the target has both.
  std::optional<TensorRtVersion> tensorrt_version;  ///< By default the newest.
  Effort effort = Effort::normal;
  std::size_t limit = 96;            ///< How many images to draw. A quarter of them is kept for the check.
  std::optional<double> minutes;     ///< How long to train; by default 10.
  std::optional<std::size_t> steps;  ///< How many steps to train instead, which gives the same model every time.

  std::vector<std::string> keep_float;  ///< Patterns with * and ? for the node or output names of convolutions.
  std::filesystem::path plan;           ///< A saved plan to replay.
  std::filesystem::path save_plan;
  std::filesystem::path report;  ///< Where to write an HTML page that compares the result with its source.

  std::vector<ImageSource> val;    ///< Labelled images on which to measure the mAP lost.
  std::filesystem::path labels;    ///< Their labels: a COCO JSON file or a folder of YOLO text files.
  std::optional<double> max_drop;  ///< Search until no more than this many points of mAP are lost.

  float conf = 0.25F;      ///< The threshold at which missed and extra detections are counted.
  std::optional<Nms> nms;  ///< Attach the decode and NMS as `export_model` does, with `conf` and these two.
  float iou = DetectionOptions().iou;
  int max_det = DetectionOptions().max_det;

  bool hard_swish = false;  ///< Put a hard-swish in place of each SiLU where that costs little accuracy for its speed.

  /// Methods to leave out, to measure what each is worth: see docs/benchmarks.md.
  std::vector<std::string> without;
  std::vector<std::string> classes;  ///< The names or numbers of those to keep. By default all are.
  DescriptionOptions description;
  PreprocessOptions preprocess;
  RunOptions run;
};

/// What changed among the detections at the `conf` threshold.
struct DetectionChanges {
  std::size_t reference = 0;  ///< How many the float model has.
  std::size_t missed = 0;
  std::size_t extra = 0;
};

struct LayerCost {
  std::string layer;  ///< The name of its output tensor, as in the plan.
  double share = 0;   ///< Its part of the predicted error, 0 to 1.
};

/// The mAP lost on labelled images.
struct MeasuredLoss {
  Interval points;
  std::size_t images = 0;         ///< The images behind `points`. No search used them.
  std::size_t search_images = 0;  ///< The images that the search used.
  std::optional<double> budget;
  bool conclusive = false;  ///< The interval lies on one side of the budget.
};

/// How far the model was from the float one at some step, on images that the training never saw.
struct TrainingPoint {
  std::size_t step = 0;
  double loss = 1;  ///< As a share of what it was before the training.
};

struct TrainingSummary {
  std::size_t images = 0;
  std::size_t steps = 0;
  double seconds = 0;
  std::size_t resumed_at = 0;  ///< The steps that an interrupted run had done.
  std::vector<TrainingPoint> curve;
  TrainingPoint kept;  ///< The model that was written. Step 0 is the untrained one.
  double agreement_before = 0;
};

/// What became of the nodes that turn the last layers' results into boxes and scores.
enum class DecodeForm {
  floats,   ///< They stay inside, in float.
  cut,      ///< The model ends before them, and its metadata records them.
  integer,  ///< They stay inside as integers, with coordinates in 0..1.
};

struct QuantizeResult {
  std::filesystem::path output;
  std::string model;    ///< The bytes of the quantized model, or of the chain file.
  bool passed = false;  ///< False if the model is damaged, could not be checked, or misses the budget.
  std::string verdict;  ///< Why it did not pass.

  std::optional<HeadSummary> head;
  PreprocessChoice preprocess;
  Target target = Target::ort;
  std::vector<std::string> passes;  ///< The rewrites for the target that changed the graph.
  std::size_t tail_nodes = 0;
  DecodeForm decode = DecodeForm::floats;
  bool sparse_head = false;  ///< With `nms`: boxes are computed only where there may be an object.
  std::vector<Port> inputs;  ///< Empty, as are the outputs, unless they differ from the source's in type or meaning.
  std::vector<Port> outputs;
  std::vector<ChainPart> parts;  ///< Of a chain that was written as one.
  std::size_t calibration_images = 0;
  std::size_t check_images = 0;
  std::optional<TrainingSummary> training;

  std::string runtime;
  double agreement = 0;                      ///< 0 to 100. For an unknown head it is judged by the output tensors.
  std::optional<double> varied_agreement;    ///< The same on copies with other framing, contrast and colours.
  std::optional<double> keypoint_agreement;  ///< The same by key points, and by masks, if the model has them.
  std::optional<double> mask_agreement;
  std::optional<double> bf16_agreement;    ///< The same in bfloat16, if the runtime uses that on this CPU.
  std::optional<double> agreement_if_cut;  ///< With an integer decode: what the model has without it.
  float conf = 0;
  DetectionChanges changes;
  std::optional<MeasuredLoss> loss;
  std::optional<double> loss_if_cut;
  std::vector<LayerCost> worst_layers;

  std::optional<HalfSummary> halves;  ///< With Precision::fp16.
  bool kept_scales = false;           ///< The source was quantized, and its scales and weights were kept.
  std::size_t convolutions = 0;
  std::size_t integer_convolutions = 0;
  double integer_share = 0;            ///< Of the multiply-adds, 0 to 1.
  bool integer_confirmed = false;      ///< The runtime itself gave those two. Else they follow from the target's rules.
  std::size_t int16_convolutions = 0;  ///< Those of the integer ones whose activations have 16 bits.
  double int16_share = 0;
  std::optional<HalfSummary> float_layers;  ///< For a target that runs the other layers in FP16.
  double speedup = 0;     ///< Over the float model, on one thread of this CPU. 0 if a CPU's timing would say nothing.
  double size_ratio = 0;  ///< The float model's size over this one's.
  std::optional<TensorRtBuild> tensorrt;
  std::optional<QnnCheck> qnn;
  std::vector<std::string> warnings;
};

/// Turns a float detector into an INT8 one for a target, and checks it on that target's runtime.
QuantizeResult quantize(const QuantizeOptions& options);

}  // namespace detquant
