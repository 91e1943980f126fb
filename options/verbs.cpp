#include "options/verbs.hpp"

#include <algorithm>
#include <cctype>

namespace detquant::options {
namespace {

constexpr const char* unsaid = "What the graph cannot tell";

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Options group(const std::string& heading, Options options) {
  for (Option& option : options) option.group = heading;
  return options;
}

/// The words stand for the enumeration's values in their order, from `first` on.
template <typename Enum>
Choice choice(auto& field, const std::vector<std::string>& words, Enum first = {}) {
  const auto value = [first](std::size_t index) { return static_cast<Enum>(static_cast<std::size_t>(first) + index); };
  Choice made{words, [&field, value](std::size_t index) { field = value(index); }};
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (field == value(index)) made.usual = words[index];
  }
  return made;
}

Options model(ModelSource& to, const std::string& flag = "MODEL",
              const std::string& help = "An ONNX, TFLite or Darknet .cfg file, or a chain's .yaml file") {
  return {{.flag = flag, .field = &to, .help = help, .is_required = true},
          {.flag = "--weights",
           .field = &to.weights,
           .help = "For a Darknet .cfg file; by default NAME.weights beside it",
           .group = unsaid}};
}

Options models(std::vector<ModelSource>& to) {
  return {{.flag = "MODEL",
           .field = &to,
           .help = "ONNX, TFLite or Darknet files, or chains; the first is the reference",
           .keyword = "models",
           .is_required = true},
          {.flag = "--weights",
           .field = SharedWeights{&to},
           .help = "For Darknet .cfg files; by default NAME.weights beside each",
           .group = unsaid}};
}

Option images(const std::string& flag, std::vector<ImageSource>& to, const std::string& purpose) {
  return {flag, &to, purpose + ": images, videos, folders, globs, text files that list images, or a data.yaml", "PATH",
          flag == "--val" ? "" : "images"};
}

Option labels(std::filesystem::path& to) {
  return {"--labels", &to, "A COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files", "PATH"};
}

Option target(std::optional<Target>& to) {
  return {
      "--target", choice<Target>(to, {target_names.begin(), target_names.end()}),
      "The runtime that the model is for; by default litert for a .tflite output, tensorrt for an .engine, else ort"};
}

Option tensorrt_version(std::optional<TensorRtVersion>& to) {
  return {"--tensorrt-version",
          choice<TensorRtVersion>(to, {tensorrt_version_names.begin(), tensorrt_version_names.end()}),
          "The TensorRT that will build the model; by default the newest"};
}

Option nms(auto& to, const std::string& help) { return {"--nms", choice<Nms>(to, {"none", "batch", "flat"}), help}; }

Option size(std::optional<Size>& to) {
  return {"--size", &to, "The input's size; a model with another fixed one is rebuilt for it"};
}

Option classes(std::vector<std::string>& to) {
  return {.flag = "--classes",
          .field = &to,
          .help = "Keep only these classes, by name or number",
          .value = "NAME",
          .splits_at_commas = true};
}

Options suppression(float& iou, int& max_det, const std::string& needs = {}) {
  return {{.flag = "--iou",
           .field = &iou,
           .help = "Boxes of one class that overlap by more suppress each other",
           .needs = needs},
          {.flag = "--max-det", .field = &max_det, .help = "The most detections an image", .needs = needs}};
}

Options detections(DetectionOptions& to) {
  return group("Detections", Options{{"--conf", &to.conf, "The lowest score kept"}} + suppression(to.iou, to.max_det));
}

Options cuts(std::vector<std::string>& from, std::vector<std::string>& to, const Options& more = {}) {
  return group("Cutting (a name is a tensor's, a node's, or heads)",
               Options{{"--from", &from, "Where the part starts; by default at the inputs", "NAME", "from_"},
                       {"--to", &to, "Where it ends; by default at the outputs", "NAME"}} +
                   more);
}

Options description(DescriptionOptions& to) {
  return group(
      unsaid,
      {{"--describe", &to.file, "A description, as inspect --save writes it"},
       {"--names", ClassNames{&to},
        "The classes: a text file of one a line, a data.yaml, a COCO JSON file, or a list such as a,b,c"},
       {"--input", Inputs{&to}, "What an input is fed: images, .npy or .npz arrays, or numbers; give one for each",
        "NAME=SOURCE", "inputs"}});
}

Options preprocessing(PreprocessOptions& to, DescriptionOptions& described) {
  return group("Preprocessing (by default from the model's metadata, else from a trial on the images)",
               {{"--mean", Channels{&to.mean, &InputSource::mean, &described},
                 "Subtracted from pixels of 0..255, in the model's channel order, or from one input's arrays"},
                {"--std", Channels{&to.std, &InputSource::std, &described}, "Then divides them: 255 gives 0..1"},
                {"--bgr", ChannelOrder{&to.bgr}, "The model takes blue, green, red"},
                {"--fit", choice<Fit>(to.fit, {"letterbox", "corner", "stretch"}),
                 "How an image is brought to the input's size"},
                size(to.size)}) +
         description(described);
}

Options running(RunOptions& to) {
  return group("Running",
               {{"--threads", &to.threads, "How many threads to use; 0 is one a core, and one for bench"},
                {"--runtime", choice<Runtime>(to.runtime, {"ort", "openvino", "litert", "qnn"}),
                 "What runs the models; by default litert for a TFLite file, else ort"},
                {"--provider", &to.provider, "An execution provider of ONNX Runtime, such as cuda or tensorrt", "NAME"},
                {"--provider-option", &to.provider_options, "A setting of that provider, of QNN or of OpenVINO",
                 "KEY=VALUE", "provider_options"},
                {.field = &to.on_progress,
                 .help = "Is called with a stage, how much of it is done, and its total",
                 .keyword = "progress"}});
}

Options running_and_writing(RunOptions& to) {
  return Options{
             {"--overwrite", &to.overwrite, "Let an output replace a file that is not the result of this same job"}} +
         running(to);
}

}  // namespace

std::string Option::python_name() const {
  if (!keyword.empty()) return keyword;
  std::string name = is_positional() ? flag : flag.substr(flag.find("--") + 2);
  for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::tolower(letter));
  return name;
}

Options options_of(QuantizeOptions& to) {
  const Options main{
      images("IMAGES", to.images, "What to calibrate and check on, or a live source as for detect"),
      {"-o,--output", &to.output,
       "By default NAME.int8.onnx, NAME.fp16.onnx, NAME.int8.tflite or for a chain NAME.int8.yaml, in the working "
       "directory"},
      target(to.target),
      {"--precision", choice<Precision>(to.precision, {"int8", "fp16"}), "Of weights and activations"},
      {"--effort", choice<Effort>(to.effort, {"quick", "normal", "thorough"}),
       "quick sets ranges only; normal also refits weights; thorough then trains the model"},
      {"--report", &to.report, "Write a page that compares the result with its source", "FILE.html"},
      classes(to.classes),
  };
  const Options tuning{
      {"--minutes", &to.minutes, "How long to train; by default 10"},
      {"--steps", &to.steps, "How many steps to train instead, for the same model every time"},
      {"--limit", &to.limit, "How many images to draw; a quarter of them is kept for the check"},
      {"--keep-float", &to.keep_float, "Convolutions to leave in float, by name; * and ? match", "PATTERN"},
      {"--hard-swish", &to.hard_swish,
       "For ort: a cheaper SiLU where it matters least, for a little more speed and loss"},
      {"--plan", &to.plan, "Replay a saved plan"},
      {"--save-plan", &to.save_plan, "Save the plan as text that can be edited"},
      {.flag = "--without",
       .field = &to.without,
       .help = "Methods to leave out, to measure what each is worth",
       .value = "METHOD",
       .splits_at_commas = true},
  };
  const Options accelerators{
      tensorrt_version(to.tensorrt_version),
      {"--per-tensor", &to.per_tensor, "One weight scale for each layer"},
      {"--full-integer", &to.full_integer, "No float operator; the model ends before its decode"},
      {"--keep-decode", &to.keep_decode, "With --full-integer: keep it, with coordinates in 0..1"},
      {"--activations", choice<ActivationBits>(to.activations, {"8", "16"}),
       "Their bits in every layer, for qnn and litert; by default each layer gets what it needs"},
      {"--io", choice<Io>(to.io, {"float", "uint8", "int8"}),
       "The type of the inputs, the outputs and a chain's joints"},
  };
  const Options attaching =
      Options{nms(to.nms, "The outputs; NMS keeps scores over --conf")} + suppression(to.iou, to.max_det, "--nms");
  const Options checking{
      {"--conf", &to.conf, "The score at which missed and extra detections are counted"},
      images("--val", to.val, "Labelled images on which to measure the mAP lost"),
      labels(to.labels),
      {"--max-drop", &to.max_drop, "Search until no more mAP than this is lost", "POINTS"},
  };
  return model(to.model) + main + group("Checking", checking) + group("For accelerators", accelerators) +
         group("Attaching the decode and NMS, as export does", attaching) + group("Tuning", tuning) +
         cuts(to.from, to.to) + preprocessing(to.preprocess, to.description) + running_and_writing(to.run);
}

Options options_of(InspectOptions& to) {
  const Options main{
      images("IMAGES", to.images, "What to try the head and the preprocessing on, and to measure the ranges on"),
      {"--save", &to.save, "Save the description as YAML, to edit and pass with --describe"},
      {"--cuts", &to.cuts, "List the narrow places, with each side's share of the work"},
      {"--code", choice(to.code, {"python"}, Language::python), "Give a script that runs the model without detquant"},
  };
  return model(to.model) + main + preprocessing(to.preprocess, to.description) + running_and_writing(to.run);
}

Options options_of(EvalOptions& to) {
  Options main{
      images("--images", to.images, "What to score on; they may also follow the models"),
      labels(to.labels),
      {"--limit", &to.limit, "Use only the first images: by id with COCO labels, else by name"},
      {"--report", &to.report, "Write a page that plots accuracy against time", "FILE.html"},
  };
  main.front().is_positional_in_python = true;
  return models(to.models) + main + detections(to.detection) + preprocessing(to.preprocess, to.description) +
         running_and_writing(to.run);
}

Options options_of(DetectOptions& to) {
  to.keep_results = true;  // Python's default. The command sets it by --json.
  const Options main{
      images("SOURCE", to.images, "A camera's number, - for standard input, a stream's URL, or files"),
      {"-o,--output", &to.output,
       "A picture, a folder, a video, JSON lines (.jsonl) or COCO results (.json); by default NAME.detected.EXT for "
       "one image or video, else the folder detected; with --json or in Python, none",
       "PATH"},
      {.field = &to.keep_results,
       .help = "If false, `results` is None, so that memory does not grow with a video, and `output` has the command's "
               "default",
       .keyword = "keep_results"},
      {"--show", &to.show, "Show the pictures in a window, through ffplay"},
      {"--limit", &to.limit, "Use only the first images or frames"},
  };
  return model(to.model) + main + detections(to.detection) + preprocessing(to.preprocess, to.description) +
         running_and_writing(to.run);
}

Options options_of(DetectorOptions& to) {
  const Options main{
      images("IMAGES", to.images, "What to try the head and the preprocessing on, in place of the first ones")};
  return model(to.model) + main + detections(to.detection) + preprocessing(to.preprocess, to.description) +
         running(to.run);
}

Options options_of(BenchOptions& to) {
  const Options main{size(to.size), {"--rounds", &to.rounds, "How often to time each model"}};
  return models(to.models) + main + description(to.description) + running(to.run);
}

Options options_of(CompareOptions& to) {
  const Options main{
      // The command reads these two from one list of paths.
      {.field = &to.converted,
       .help = "A model, a dump or COCO results; None with --as or --save-inputs",
       .keyword = "converted",
       .is_positional_in_python = true},
      {.field = &to.images, .help = "What to compare them on", .keyword = "images", .is_positional_in_python = true},
      {.flag = "--as",
       .field = choice(to.as_precision, {"fp16"}, Precision::fp16),
       .help = "Predict what a plain conversion to FP16 would do",
       .keyword = "as_precision"},
      labels(to.labels),
      {"--limit", &to.limit, "Use only the first images; by default all with labels, results or a dump, else 32"},
      {"--conf", &to.conf, "The score at which changes are counted"},
      {"--report", &to.report, "Write a page with the verdict, the layers and the worst images", "FILE.html"},
      {"--save-inputs", &to.save_inputs, "Write the preprocessed images, by default 8, for Polygraphy and trtexec",
       "FOLDER"},
  };
  return model(to.source, "SOURCE", "A model, or a dump from Polygraphy, trtexec or NumPy") + main +
         preprocessing(to.preprocess, to.description) + running_and_writing(to.run);
}

Options options_of(ExportOptions& to) {
  const Options main{
      {.flag = "-o,--output",
       .field = &to.output,
       .help = "The .onnx, .tflite or .engine file to write",
       .is_required = true},
      nms(to.nms, "The outputs: every candidate, or one of SuperGradients' two formats"),
      target(to.target),
      tensorrt_version(to.tensorrt_version),
      classes(to.classes),
      {"--preprocess", &to.preprocess_inside, "Put the scaling inside, so that the model takes uint8 pixels"},
      images("--images", to.images, "What to try the head and the preprocessing on"),
  };
  return model(to.model) + main + detections(to.detection) + preprocessing(to.preprocess, to.description) +
         running_and_writing(to.run);
}

Options options_of(ConvertOptions& to) {
  const Options main{
      {.flag = "-o,--output", .field = &to.output, .help = "The .onnx or .tflite file to write", .is_required = true},
      images("--images", to.images, "What to compare the detections on, in place of drawn pictures"),
      {"--raw", &to.raw, "For Darknet: leave the heads bare, with no decode"},
      size(to.size),
  };
  return model(to.model) + main + description(to.description) + running_and_writing(to.run);
}

Options options_of(SliceOptions& to) {
  const Options main{
      {"-o,--output", &to.output, "By default NAME.slice.onnx, or with --at NAME.chain.yaml, in the working directory"},
      size(to.size),
  };
  const Option at{"--at", &to.at, "In place of those two: write every part, and a chain that joins them", "NAME"};
  return model(to.model) + main + cuts(to.from, to.to, {at}) + description(to.description) +
         running_and_writing(to.run);
}

}  // namespace detquant::options
