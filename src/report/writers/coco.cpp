#include <fmt/ranges.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/draft.hpp"
#include "data/labels/categories.hpp"
#include "data/oriented_box.hpp"
#include "data/text.hpp"
#include "report/writers/detection_writer.hpp"

namespace detquant {
namespace {

namespace fs = std::filesystem;

/// As JSON: the file's name without its extension, as a number if it is one.
std::string image_id_of(const fs::path& file) {
  const std::string stem = file.stem().string();
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(stem.data(), stem.data() + stem.size(), number);
  if (parsed.ec == std::errc() && parsed.ptr == stem.data() + stem.size()) return fmt::to_string(number);
  return nlohmann::json(stem).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

bool is_image_file(const Picture& picture) { return !picture.file.empty() && !picture.frame; }

std::string extras_of(const DetectedObject& object) {
  std::vector<float> numbers;
  for (const auto& point : object.keypoints) numbers.insert(numbers.end(), point.begin(), point.end());
  std::string text = numbers.empty() ? "" : fmt::format(R"(, "keypoints": [{}])", fmt::join(numbers, ", "));
  if (const auto& mask = object.mask)
    text += fmt::format(R"(, "segmentation": {{"size": [{}, {}], "counts": {}}})", mask->size.height, mask->size.width,
                        nlohmann::json(mask->counts).dump());
  if (const auto& turned = object.oriented_box) {
    text += fmt::format(R"(, "rbox": [{}], "poly": [{:.2f}])", fmt::join(*turned, ", "),
                        fmt::join(corners_of(*turned), ", "));
  }
  return text;
}

class CocoWriter : public DetectionWriter {
 public:
  explicit CocoWriter(const WriterRequest& request)
      : output_(request.output), class_count_(request.class_count), file_(draft_, output_) {
    request.job().claim(output_, opens_with(output_, "[\n{\"image_id\": ") || opens_with(output_, "[\n]\n"));
    file_.write("[");
  }

  std::string render(Picture& picture, const ImageResult& result) const override {
    const std::string id = is_image_file(picture) ? image_id_of(picture.file) : fmt::to_string(picture.position);
    std::vector<std::string> entries;
    for (const DetectedObject& object : result.detections) {
      const auto [left, top, right, bottom] = object.box;
      entries.push_back(fmt::format(R"({{"image_id": {}, "category_id": {}, "bbox": [{}, {}, {}, {}], "score": {}{}}})",
                                    id, category_id_of(object.class_index, class_count_), left, top, right - left,
                                    bottom - top, object.score, extras_of(object)));
    }
    return fmt::format("{}", fmt::join(entries, ",\n"));
  }

  void write(const Picture& picture, const std::string& rendered) override {
    if (!by_name_.has_value()) by_name_ = is_image_file(picture);
    if (*by_name_ != is_image_file(picture)) {
      fail("{}: image files get ids by name and frames by position, so they cannot share COCO results; write .jsonl",
           output_.string());
    }
    if (*by_name_) claim_id(picture.file);
    if (rendered.empty()) return;
    file_.write(std::exchange(separator_, ",\n"));
    file_.write(rendered);
  }

  void finish(Warnings& warnings) override {
    file_.write("\n]\n");
    file_.close();
    draft_.commit();
    std::vector<std::string> worded;
    for (const auto& [id, file] : owners_) {
      if (id.starts_with('"')) worded.push_back(id);
    }
    if (worded.empty()) return;
    warnings.push_back(fmt::format("{}: some file names are not numbers, so their \"image_id\" is text: {}",
                                   output_.string(), first_few(worded)));
  }

 private:
  void claim_id(const fs::path& file) {
    const auto [owner, is_new] = owners_.emplace(image_id_of(file), file.string());
    if (is_new) return;
    fail("{}: {} and {} would both have the \"image_id\" {}; write .jsonl, which names the files", output_.string(),
         owner->second, file.string(), owner->first);
  }

  fs::path output_;
  int class_count_;
  Draft draft_;
  DraftFile file_;
  std::string_view separator_ = "\n";
  std::optional<bool> by_name_;
  std::map<std::string, std::string> owners_;  ///< The file that has each id.
};

}  // namespace

std::unique_ptr<DetectionWriter> open_coco_writer(const WriterRequest& request) {
  return std::make_unique<CocoWriter>(request);
}

}  // namespace detquant
