#include "flags.hpp"

#include <cstdlib>
#include <functional>
#include <map>
#include <regex>
#include <string>

#include "channel_values.hpp"

namespace detquant::cli {
namespace {

Size parse_size(const std::string& text) {
  std::smatch parts;
  if (!std::regex_match(text, parts, std::regex(R"((\d{1,9})(?:x(\d{1,9}))?)"))) {
    throw CLI::ValidationError("--size", "expected N or WIDTHxHEIGHT, not " + text);
  }
  return {.width = std::stoi(parts[1]), .height = std::stoi(parts[parts[2].matched ? 2 : 1])};
}

using InputStore = std::function<void(InputSource&, const std::string& value)>;

/// A flag of the form NAME=VALUE, once for each input. `store_plain`, if there is one, takes a value with no name.
CLI::Option* add_input_flag(CLI::App& verb, const std::string& flag, DescriptionOptions& description,
                            const InputStore& store, const std::function<void(const std::string&)>& store_plain = {}) {
  const auto each = [flag, store, store_plain, &description](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos && store_plain) return store_plain(text);
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
      throw CLI::ValidationError("expected NAME=VALUE, not " + text);
    store(description.inputs[text.substr(0, equals)], text.substr(equals + 1));
  };
  return verb.add_option(flag)->each(each)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option* add_channel_flag(CLI::App& verb, const std::string& flag, std::vector<float>& values,
                              std::vector<float> InputSource::* member, DescriptionOptions& description) {
  const auto store = [member](InputSource& input, const std::string& text) {
    input.*member = parse_numbers(text).value_or(std::vector<float>{});
    if ((input.*member).empty()) throw CLI::ValidationError("expected numbers after the =, not " + text);
  };
  const auto store_plain = [&values](const std::string& text) {
    if (!values.empty()) throw CLI::ValidationError("it is given twice; for one input of several, write NAME=V");
    values = parse_numbers(text).value_or(std::vector<float>{});
    if (values.size() != 1 && values.size() != 3)
      throw CLI::ValidationError("expected one number or three, not " + text);
  };
  return add_input_flag(verb, flag, description, store, store_plain)->type_name("[NAME=]V[,V...]");
}

template <typename Number>
InputStore number_into(std::optional<Number> InputSource::* member) {
  return [member](InputSource& input, const std::string& text) {
    if (!CLI::detail::lexical_cast(text, (input.*member).emplace()))
      throw CLI::ValidationError(
          (std::is_integral_v<Number> ? "expected a whole number, not " : "expected a number, not ") + text);
  };
}

/// A word with no comma is a file if one is there, or if it looks like a file's name.
void store_names(const std::string& text, DescriptionOptions& description) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(text, ignored) || std::regex_match(text, std::regex(R"([^,]*\.[A-Za-z]+)"))) {
    description.names_file = text;
    return;
  }
  for (std::string name : CLI::detail::split(text, ',')) description.names.push_back(CLI::detail::trim(name));
}

/// Numbers are a constant, unless a file or a folder has that name.
void store_source(InputSource& input, std::string text) {
  std::error_code ignored;
  const std::optional<std::vector<float>> numbers = parse_numbers(text);
  if (numbers && !numbers->empty() && !std::filesystem::exists(text, ignored)) {
    input.constant.assign(numbers->begin(), numbers->end());
    return;
  }
  // Most shells leave a ~ after an = as it is.
  const char* home = std::getenv("HOME");
  if (home != nullptr && text.starts_with("~/")) text.replace(0, 1, home);
  input.data.emplace_back(std::filesystem::path(text));
}

}  // namespace

void add_run_flags(CLI::App& verb, RunOptions& run, Console& console) {
  const std::string group = "Running";
  run.on_progress = [&console](const Progress& progress) { console.show(progress); };
  verb.add_option("--threads", run.threads, "How many threads to use; by default one a core, and one for bench")
      ->group(group);
  add_choice<Runtime>(verb, "--runtime", {"ort", "openvino", "litert"}, run.runtime,
                      "What runs the models; by default litert for a TFLite file, else ort")
      ->group(group);
  verb.add_option("--provider", run.provider, "An execution provider of ONNX Runtime, such as cuda or tensorrt")
      ->type_name("NAME")
      ->group(group);
  verb.add_flag("--json", console.style.json, "Print one JSON object instead of the summary")->group(group);
  verb.add_flag("-q,--quiet", console.style.quiet, "Drop progress and the summary, but not warnings")->group(group);
}

void add_overwrite_flag(CLI::App& verb, RunOptions& run) {
  verb.add_flag("--overwrite", run.overwrite, "Let an output replace a file that is not the result of this same job");
}

void add_preprocess_flags(CLI::App& verb, PreprocessOptions& preprocess, DescriptionOptions& description) {
  const std::string group = "Preprocessing (by default from the model's metadata, else from a trial on the images)";
  add_channel_flag(verb, "--mean", preprocess.mean, &InputSource::mean, description)
      ->description("Subtracted from pixels of 0..255, in the model's channel order, or from one input's arrays")
      ->group(group);
  add_channel_flag(verb, "--std", preprocess.std, &InputSource::std, description)
      ->description("Then divides them: 255 gives 0..1")
      ->group(group);
  auto* bgr = verb.add_flag_callback("--bgr", [&] { preprocess.bgr = true; }, "The model takes blue, green, red");
  auto* rgb = verb.add_flag_callback("--rgb", [&] { preprocess.bgr = false; }, "The model takes red, green, blue");
  bgr->group(group)->excludes(rgb->group(group));
  add_choice<Fit>(verb, "--fit", {"letterbox", "corner", "stretch"}, preprocess.fit,
                  "How an image is brought to the input's size")
      ->group(group);
  add_size_flag(verb, preprocess.size)->group(group);
}

void add_description_flags(CLI::App& verb, DescriptionOptions& description) {
  const std::string group = "What the graph cannot tell";
  verb.add_option("--describe", description.file, "A description, as inspect --save writes it")
      ->type_name("FILE")
      ->group(group);
  verb.add_option_function<std::string>(
          "--names", [&](const std::string& text) { store_names(text, description); },
          "The classes: a text file of one a line, a data.yaml, a COCO JSON file, or a,b,c")
      ->type_name("FILE|LIST")
      ->group(group);
  add_input_flag(verb, "--input", description, store_source)
      ->description("What an input is fed: images, .npy or .npz arrays, or numbers; repeat it for each")
      ->type_name("NAME=SOURCE")
      ->group(group);
  add_input_flag(verb, "--scale", description, number_into(&InputSource::scale))
      ->description("For an input's integer arrays, which stand for (code - zero point) * scale")
      ->type_name("NAME=V")
      ->group(group);
  add_input_flag(verb, "--zero-point", description, number_into(&InputSource::zero_point))
      ->description("For the same; by default 0")
      ->type_name("NAME=N")
      ->group(group);
  add_input_flag(verb, "--made-by", description,
                 [](InputSource& input, const std::string& file) { input.made_by = file; })
      ->description("In place of those two: the quantized model that made the arrays")
      ->type_name("NAME=MODEL")
      ->group(group);
}

void add_cut_flags(CLI::App& verb, std::vector<std::string>& from, std::vector<std::string>& to) {
  const std::string group = "Cutting (a name is a tensor's, a node's, or heads)";
  verb.add_option("--from", from, "Where the part starts; by default at the inputs")->type_name("NAME")->group(group);
  verb.add_option("--to", to, "Where it ends; by default at the outputs")->type_name("NAME")->group(group);
}

CLI::Option* add_target_flag(CLI::App& verb, std::optional<Target>& target) {
  return add_choice<Target>(verb, "--target", {"ort", "openvino", "tensorrt", "litert"}, target,
                            "The runtime that the model is for; by default litert for a .tflite output, else ort");
}

CLI::Option* add_model(CLI::App& verb, const std::string& name, ModelSource& model, const std::string& help) {
  verb.add_option("--weights", model.weights, "For a Darknet .cfg file; by default NAME.weights beside it")
      ->type_name("FILE");
  return verb.add_option(name, model.path, help)->type_name("FILE")->required();
}

void add_detection_flags(CLI::App& verb, DetectionOptions& detection) {
  for (CLI::Option* flag : {
           verb.add_option("--conf", detection.conf, "The lowest score kept"),
           verb.add_option("--iou", detection.iou, "Boxes of one class that overlap by more suppress each other"),
           verb.add_option("--max-det", detection.max_det, "The most detections an image"),
       }) {
    flag->capture_default_str()->group("Detections");
  }
}

CLI::Option* add_size_flag(CLI::App& verb, std::optional<Size>& size) {
  const auto store = [&size](const std::string& text) { size = parse_size(text); };
  return verb.add_option_function<std::string>("--size", store, "The input's size, where the model leaves it open")
      ->type_name("N|WIDTHxHEIGHT");
}

CLI::Option* add_labels_flag(CLI::App& verb, std::filesystem::path& labels) {
  return verb.add_option("--labels", labels, "A COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files")
      ->type_name("PATH");
}

CLI::Option* add_models(CLI::App& verb, std::vector<ModelSource>& models) {
  const auto store = [&models](const std::vector<std::string>& paths) {
    for (const auto& path : paths) models.push_back({.path = path});
  };
  CLI::Option* option = verb.add_option_function<std::vector<std::string>>(
                                "MODEL", store, "ONNX, TFLite or Darknet files, or chains; the first is the reference")
                            ->type_name("FILE")
                            ->required();
  // Callbacks run in the order of their options, so the models are there by now.
  verb.add_option_function<std::string>(
          "--weights", [&models](const std::string& file) { share_weights(models, file); },
          "For Darknet .cfg files; by default NAME.weights beside each")
      ->type_name("FILE");
  return option;
}

CLI::Option* add_images(CLI::App& verb, const std::string& name, std::vector<ImageSource>& images,
                        const std::string& purpose) {
  const auto store = [&images](const std::vector<std::string>& paths) {
    for (const auto& path : paths) images.emplace_back(std::filesystem::path(path));
  };
  const std::string help = purpose + ": images, videos, folders, globs, text files that list images, or a data.yaml";
  return verb.add_option_function<std::vector<std::string>>(name, store, help)->type_name("PATH");
}

}  // namespace detquant::cli
