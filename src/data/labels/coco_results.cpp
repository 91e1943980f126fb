#include "data/labels/coco_results.hpp"

#include <algorithm>
#include <regex>

#include "core/files.hpp"
#include "core/json_extent.hpp"
#include "core/limits.hpp"
#include "data/labels/json_entries.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

/// 139, 139.0 and "000000000139" are one image.
std::string image_key(const std::string& id) {
  static const std::regex whole_number(R"(0*(\d+)(\.0*)?)");
  return id.size() > 64 || !std::regex_match(id, whole_number) ? id : std::regex_replace(id, whole_number, "$1");
}

double result_number(const nlohmann::json& value, const char* key) {
  const std::optional<double> number = as_number(value);
  if (!number || std::abs(*number) > 1e9) fail("\"{}\" must hold numbers under 1e9", key);
  return *number;
}

Detection read_result(const nlohmann::json& entry) {
  for (const char* key : {"image_id", "category_id", "bbox", "score"}) {
    if (!entry.contains(key)) fail("it has no \"{}\"", key);
  }
  const nlohmann::json& bbox = entry["bbox"];
  if (!bbox.is_array() || bbox.size() != 4) fail("\"bbox\" must be four numbers: left, top, width and height");
  const auto side = [&](std::size_t index) { return result_number(bbox[index], "bbox"); };
  return {{side(0), side(1), side(0) + side(2), side(1) + side(3)},
          static_cast<float>(result_number(entry["score"], "score")),
          static_cast<int>(result_number(entry["category_id"], "category_id"))};
}

}  // namespace

CocoResults read_coco_results(const std::filesystem::path& path) {
  CocoResults results{path.string()};
  const std::string text = read_text(path);
  limits::check_nesting(results.label, extent_of_json(text).depth);
  const nlohmann::json file = nlohmann::json::parse(text, nullptr, false);
  if (file.is_discarded()) fail("{}: it is not valid JSON, or it is cut short", results.label);
  const nlohmann::json& list = file.contains("annotations") ? file["annotations"] : file;
  if (!list.is_array())
    fail("{}: expected COCO results, or the outputs that Polygraphy or trtexec saves", results.label);
  if (list.empty()) fail("{}: it holds no detections", results.label);
  for (std::size_t index = 0; index < list.size(); ++index) {
    with_error_place(fmt::format("{}: as COCO results, entry {} is wrong", results.label, index), [&] {
      const Detection detection = read_result(list[index]);
      const nlohmann::json& id = list[index]["image_id"];
      if (!id.is_string() && !id.is_number()) fail("its \"image_id\" is neither a number nor a string");
      results.by_image[image_key(id.is_string() ? id.get<std::string>() : id.dump())].push_back(detection);
    });
  }
  for (auto& [id, detections] : results.by_image)
    std::ranges::stable_sort(detections, std::greater(), &Detection::score);
  return results;
}

const Detections* results_for(const CocoResults& results, const ImageRef& image,
                              const std::map<std::string, std::string>& ids) {
  const auto* file = std::get_if<std::filesystem::path>(&image);
  if (!file)
    fail("{}: results are matched by file name, and video frames and images in memory have none", results.label);
  const std::string name = file->filename().string();
  for (const std::string& id :
       ids.contains(name) ? std::vector{ids.at(name)} : std::vector{file->stem().string(), name}) {
    if (const auto found = results.by_image.find(image_key(id)); found != results.by_image.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace detquant
