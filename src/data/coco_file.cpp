#include "data/coco_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/json_extent.hpp"
#include "core/limits.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

using Json = nlohmann::json;

/// Without the library's "[json.exception.type_error.302] ".
std::string_view cause_of(const std::exception& error) {
  const std::string_view message = error.what();
  return message.starts_with("[json") ? message.substr(message.find(' ') + 1) : message;
}

/// Visits the entries of one of the file's lists, and says in which one a failure arose.
template <typename Visit>
void for_each_entry(const Json& file, const char* list, Visit visit) {
  if (!file.contains(list) || !file[list].is_array()) {
    fail("it has no \"{}\" list; COCO labels have \"images\", \"annotations\" and \"categories\"", list);
  }
  for (std::size_t index = 0; index < file[list].size(); ++index) {
    try {
      visit(file[list][index]);
    } catch (const std::exception& error) {
      fail("{}[{}]: {}", list, index, cause_of(error));
    }
  }
}

/// Fills `items` in order of id, and returns where each id went. Ids may be numbers or strings.
template <typename Item>
std::map<Json, int> read_table(const Json& file, const char* list, Item (*read)(const Json&),
                               std::vector<Item>& items) {
  std::map<Json, Item> by_id;
  for_each_entry(file, list, [&](const Json& entry) {
    const Json& id = entry.at("id");
    if (!id.is_number() && !id.is_string()) fail("its id is neither a number nor a string");
    if (!by_id.emplace(id, read(entry)).second) fail("the id {} is used twice", id.dump());
  });
  std::map<Json, int> positions;
  for (auto& [id, item] : by_id) {
    positions.emplace(id, items.size());
    items.push_back(std::move(item));
  }
  return positions;
}

std::optional<double> number_in(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || found->is_null()) return std::nullopt;
  if (found->is_boolean()) return found->get<bool>() ? 1 : 0;
  if (!found->is_number()) fail("\"{}\" must be a number, not a {}", key, found->type_name());
  return found->get<double>();
}

CocoImage read_image(const Json& entry) {
  CocoImage image{.file = portable_path(entry.at("file_name").get<std::string>())};
  image.id = entry["id"].is_string() ? entry["id"].get<std::string>() : entry["id"].dump();
  // Converters from Pascal VOC write the size as text. It only serves a warning, so that is no reason to refuse them.
  const auto side = [&](const char* key) {
    if (!entry.contains(key) || !entry[key].is_number()) return 0;
    return static_cast<int>(std::clamp(entry[key].get<double>(), 0.0, 1e9));
  };
  const Size size{side("width"), side("height")};
  if (size.width > 0 && size.height > 0) image.size = size;
  return image;
}

Category read_category(const Json& entry) {
  Category category{.id = entry["id"].is_number() ? entry["id"].get<double>()
                                                  : parse_number(entry["id"].get<std::string>())};
  if (entry.contains("name") && entry["name"].is_string()) category.name = entry["name"].get<std::string>();
  return category;
}

Truth read_object(const Json& entry, int category) {
  const Json& bbox = entry.at("bbox");
  if (!bbox.is_array() || bbox.size() != 4 || !std::all_of(bbox.begin(), bbox.end(), std::mem_fn(&Json::is_number))) {
    fail("\"bbox\" must be four numbers: left, top, width and height");
  }
  const auto [left, top, width, height] = bbox.get<std::array<double, 4>>();
  if (std::ranges::max({std::abs(left), std::abs(top), width, height}) > limits::coordinate)
    fail("\"bbox\" must hold numbers under {:g}", limits::coordinate);
  if (width < 0 || height < 0) fail("\"bbox\" has a negative size, {}x{}", width, height);
  return {.box = {left, top, left + width, top + height},
          .label = category,
          .area = number_in(entry, "area").value_or(width * height),
          .crowd = number_in(entry, "iscrowd").value_or(0) != 0};
}

/// Counts in `strays` the annotations of images that the file does not list.
CocoFile read_tables(const Json& file, std::size_t& strays) {
  CocoFile coco;
  const auto images = read_table(file, "images", read_image, coco.images);
  const auto categories = read_table(file, "categories", read_category, coco.categories);
  for_each_entry(file, "annotations", [&](const Json& entry) {
    const auto image = images.find(entry.at("image_id"));
    if (image == images.end()) {
      ++strays;
      return;
    }
    const Json& id = entry.at("category_id");
    const auto category = categories.find(id);
    if (category == categories.end()) fail("\"categories\" has no id {}", id.is_primitive() ? id.dump() : "like this");
    coco.categories[category->second].used = true;
    coco.images[image->second].truths.push_back(read_object(entry, category->second));
  });
  if (strays > 0 && strays == file["annotations"].size()) fail("no annotation's \"image_id\" is an id in \"images\"");
  return coco;
}

}  // namespace

CocoFile read_coco_file(const std::filesystem::path& path, Warnings& warnings) {
  const std::string text = read_text(path);
  limits::check_nesting(path.string(), extent_of_json(text).depth);
  std::size_t strays = 0;
  CocoFile coco;
  try {
    coco = read_tables(Json::parse(text), strays);
  } catch (const Json::exception& error) {
    fail("{}: expected COCO JSON, a data.yaml, or a folder of YOLO or Pascal VOC files: {}", path.string(),
         cause_of(error));
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
  if (strays > 0) {
    warnings.push_back(
        fmt::format("{}: annotations of images that it does not list are left out ({})", path.string(), strays));
  }
  return coco;
}

}  // namespace detquant
