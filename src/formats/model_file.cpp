#include "formats/model_file.hpp"

#include "core/fail.hpp"
#include "core/shell.hpp"
#include "formats/onnx/onnx.hpp"
#include "formats/tflite/tflite.hpp"

namespace detquant {
namespace {

void refuse_other_formats(const std::filesystem::path& path, const std::string& bytes, const std::string& label) {
  const std::string extension = extension_of(path);
  if (extension == ".weights") {
    fail(
        "{}: these are Darknet weights, which do not describe the network. Pass its .cfg file as the model, with "
        "--weights if they have another name",
        label);
  }
  // Its pickle names the module of the repository that trained it, which the `yolo` command cannot load.
  if (extension == ".pt" && bytes.find("models.yolo\n") != std::string::npos &&
      bytes.find("ultralytics.nn") == std::string::npos) {
    fail(
        "{}: this is a checkpoint of the YOLOv5 repository, or of one built on it. Export it to ONNX there first: "
        "`python export.py --weights {} --include onnx`",
        label, shell_word(label));
  }
  if (extension == ".pt" || extension == ".pth") {
    fail(
        "{}: this is a PyTorch checkpoint. Export it to ONNX first: `yolo export model={} format=onnx` for an "
        "Ultralytics model, `python export.py --include onnx` in YOLOv5's repository, else torch.onnx.export",
        label, shell_word(label));
  }
  if (extension == ".engine" || extension == ".trt" || extension == ".plan") {
    fail(
        "{}: this is a TensorRT engine, which cannot be turned back into a graph. Pass the ONNX file that it was built "
        "from, or export one: `yolo export model=MODEL.pt format=onnx` for an Ultralytics model",
        label);
  }
}

Graph parse(const std::string& bytes, const std::string& label, const std::optional<std::filesystem::path>& folder) {
  if (bytes.empty()) fail("{}: the file is empty", label);
  if (bytes.starts_with("version https://git-lfs")) {
    fail("{}: this is a Git LFS pointer, not the model. Fetch the model with `git lfs pull`", label);
  }
  if (is_tflite(bytes)) return read_tflite(bytes, label);
  if (names_tflite(label)) fail("{}: this is not a TFLite file, or it is cut short", label);
  return read_onnx(bytes, label, folder);
}

}  // namespace

Graph read_model(const ModelSource& source, const DarknetOptions& darknet) {
  if (names_darknet(source.path)) return read_darknet(source, darknet);
  const std::string label = label_of(source);
  if (!source.weights.empty() || darknet.raw)
    fail("{}: {} is only for a Darknet .cfg file", label, darknet.raw ? "--raw" : "--weights");
  if (source.bytes) return parse(*source.bytes, label, std::nullopt);
  if (source.path.empty()) fail("no model was given");
  const std::string bytes = read_file(source.path);
  refuse_other_formats(source.path, bytes, label);
  return parse(bytes, label, source.path.parent_path());
}

std::string label_of(const ModelSource& source) {
  return source.path.empty() ? "the model in memory" : source.path.string();
}

std::vector<std::filesystem::path> model_files(const ModelSource& source, std::vector<std::filesystem::path> others) {
  others.push_back(source.path);
  if (names_darknet(source.path)) others.push_back(darknet_weights(source));
  return others;
}

std::shared_ptr<const std::string> tflite_bytes(const ModelSource& source) {
  std::string bytes = source.bytes ? *source.bytes : read_file(source.path);
  return is_tflite(bytes) ? std::make_shared<const std::string>(std::move(bytes)) : nullptr;
}

}  // namespace detquant
