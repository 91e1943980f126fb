#include "flags.hpp"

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

CLI::Option* add_channel_flag(CLI::App& verb, const std::string& name, std::vector<float>& values,
                              const std::string& help) {
  const auto store = [name, &values](const std::string& text) {
    values = parse_numbers(text).value_or(std::vector<float>{});
    if (values.size() != 1 && values.size() != 3) {
      throw CLI::ValidationError(name, "expected one number or three, not " + text);
    }
  };
  return verb.add_option_function<std::string>(name, store, help)->type_name("V[,V,V]");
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

void store_input(const std::string& text, DescriptionOptions& description) {
  const std::size_t equals = text.rfind('=');
  const auto numbers = equals == std::string::npos ? std::nullopt : parse_numbers(text.substr(equals + 1));
  if (!numbers || numbers->empty())
    throw CLI::ValidationError("--input", "expected NAME=V or NAME=V,V,..., not " + text);
  description.inputs[text.substr(0, equals)].assign(numbers->begin(), numbers->end());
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

void add_preprocess_flags(CLI::App& verb, PreprocessOptions& preprocess) {
  const std::string group = "Preprocessing (by default from the model's metadata, else from a trial on the images)";
  add_channel_flag(verb, "--mean", preprocess.mean, "Subtracted from pixels of 0..255, in the model's channel order")
      ->group(group);
  add_channel_flag(verb, "--std", preprocess.std, "Then divides them: 255 gives 0..1")->group(group);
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
  verb.add_option("--input")
      ->description("The value of an input other than the image; repeat it for each")
      ->each([&](const std::string& text) { store_input(text, description); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name("NAME=V[,V...]")
      ->group(group);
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
                                "MODEL", store, "ONNX, TFLite or Darknet files; the first is the reference")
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
