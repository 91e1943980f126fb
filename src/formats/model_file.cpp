#include "formats/model_file.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/onnx.hpp"

namespace detquant {
namespace {

/// One word of a shell command, whatever the text holds.
std::string shell_word(const std::string& text) {
  const auto harmless = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_-./").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, harmless)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return word + "'";
}

void refuse_other_formats(const std::filesystem::path& path, const std::string& label) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
  if (extension == ".pt" || extension == ".pth") {
    fail(
        "{}: this is a PyTorch checkpoint. Export it to ONNX first: `yolo export model={} format=onnx` for an "
        "Ultralytics model, else torch.onnx.export",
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
  return read_onnx(bytes, label, folder);
}

}  // namespace

Graph read_model(const ModelSource& source) {
  const std::string label = source.path.empty() ? "the model in memory" : source.path.string();
  if (source.bytes) return parse(*source.bytes, label, std::nullopt);
  if (source.path.empty()) fail("no model was given");
  const std::string bytes = read_file(source.path);
  refuse_other_formats(source.path, label);
  return parse(bytes, label, source.path.parent_path());
}

}  // namespace detquant
