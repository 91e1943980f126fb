#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "data/labels/coco_shapes.hpp"
#include "data/labels/json_entries.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

using Json = nlohmann::json;

/// 7 and "7" are one id, and come before "10". Other text follows the numbers.
using CocoId = std::variant<double, std::string>;

CocoId id_of(const Json& id) {
  if (id.is_number()) return id.get<double>();
  if (!id.is_string()) fail("its id is neither a number nor a string");
  const auto& text = id.get_ref<const std::string&>();
  const std::optional<double> number = parse_number(text);
  return number && fmt::to_string(*number) == text ? CocoId(*number) : CocoId(text);
}

std::string text_of(const CocoId& id) {
  return std::visit([](const auto& value) { return fmt::to_string(value); }, id);
}

/// The lists may come in any order, so ids are looked up only once all are read.
class CocoTables {
 public:
  void add(const std::string& list, const Json& entry) {
    if (list == "images") add_once(images_, entry, read_image(entry));
    if (list == "categories") add_once(categories_, entry, read_category(entry));
    if (list == "annotations") add_object(entry);
  }

  /// Counts in `strays` the annotations of images that the file does not list.
  LabelList join(std::size_t& strays) {
    LabelList list;
    std::map<CocoId, int> positions;
    for (const auto& [id, category] : categories_) {
      positions.emplace(id, list.categories.size());
      list.categories.push_back(category);
    }
    for (auto& [image_id, objects] : objects_) {
      const auto image = images_.find(image_id);
      if (image == images_.end()) {
        strays += objects.size();
        continue;
      }
      for (auto& [category, index, object, polygons] : objects) {
        if (!polygons.empty()) object.mask = filled(polygons, image->second);
        if (!positions.contains(category))
          fail("annotations[{}]: \"categories\" has no id {}", index, text_of(category));
        list.categories[object.label = positions.at(category)].used = true;
        image->second.ground_truths.push_back(object);
      }
      objects = {};
    }
    if (strays > 0 && strays == object_count_) fail("no annotation's \"image_id\" is an id in \"images\"");
    const bool is_federated =
        std::ranges::any_of(federated_, [](const auto& entry) { return !entry.second.absent.empty(); });
    for (auto& [id, image] : images_) {
      if (is_federated) image.complete = federated_[id].complete_in(image, positions);
      list.images.push_back(std::move(image));
    }
    return list;
  }

 private:
  struct Object {
    CocoId category;
    std::size_t index = 0;
    GroundTruth ground_truth;
    std::vector<Polygon> polygons;
  };

  /// LVIS looks for only some categories in each image.
  struct Federated {
    std::vector<CocoId> absent;
    std::vector<CocoId> incomplete;

    std::vector<int> complete_in(const ListedImage& image, const std::map<CocoId, int>& positions) const {
      std::set<int> complete;
      for (const GroundTruth& object : image.ground_truths) complete.insert(object.label);
      for (const CocoId& id : absent) {
        if (positions.contains(id)) complete.insert(positions.at(id));
      }
      for (const CocoId& id : incomplete) {
        if (positions.contains(id)) complete.erase(positions.at(id));
      }
      return {complete.begin(), complete.end()};
    }
  };

  template <typename Item>
  static void add_once(std::map<CocoId, Item>& table, const Json& entry, Item item) {
    if (!table.emplace(id_of(entry.at("id")), std::move(item)).second)
      fail("the id {} is used twice", entry["id"].dump());
  }

  ListedImage read_image(const Json& entry) {
    const Json& id = entry.at("id");
    // LVIS names its files only in their addresses.
    const char* name = entry.contains("file_name") || !entry.contains("coco_url") ? "file_name" : "coco_url";
    // The size only serves a check, so one that is no number is no reason to refuse the file.
    const auto side = [&](const char* key) { return as_number(entry.value(key, Json())).value_or(0); };
    for (const Json& category : entry.value("neg_category_ids", Json::array()))
      federated_[id_of(id)].absent.push_back(id_of(category));
    for (const Json& category : entry.value("not_exhaustive_category_ids", Json::array()))
      federated_[id_of(id)].incomplete.push_back(id_of(category));
    return {.file = portable_path(entry.at(name).get<std::string>()),
            .size = labelled_size(side("width"), side("height")),
            .id = id.is_string() ? id.get<std::string>() : id.dump()};
  }

  static std::shared_ptr<const Mask> filled(const std::vector<Polygon>& polygons, const ListedImage& image) {
    if (!image.size || 1e-6 * image.size->width * image.size->height > limits::image_megapixels)
      fail("the image {} needs its true \"width\" and \"height\" for its polygons", image.id);
    return std::make_shared<const Mask>(mask_of(polygons, *image.size));
  }

  static Category read_category(const Json& entry) {
    Category category{.id = parse_number(text_of(id_of(entry.at("id"))))};
    if (entry.contains("name") && entry["name"].is_string()) category.name = entry["name"].get<std::string>();
    return category;
  }

  void add_object(const Json& entry) {
    const Json& bbox = entry.at("bbox");
    if (!bbox.is_array() || bbox.size() != 4) fail("\"bbox\" must be four numbers: left, top, width and height");
    const double left = number_of(bbox[0], "bbox");
    const double top = number_of(bbox[1], "bbox");
    const double width = number_of(bbox[2], "bbox");
    const double height = number_of(bbox[3], "bbox");
    GroundTruth object = labelled_object({left, top, left + width, top + height}, 0);
    object.area = number_in(entry, "area").value_or(width * height);
    object.crowd = number_in(entry, "iscrowd").value_or(0) != 0;
    object.keypoints = keypoints_in(entry);
    Segmentation segmentation = segmentation_in(entry);
    object.mask = segmentation.mask;
    objects_[id_of(entry.at("image_id"))].push_back(
        {id_of(entry.at("category_id")), object_count_++, std::move(object), std::move(segmentation.polygons)});
  }

  std::map<CocoId, ListedImage> images_;
  std::map<CocoId, Category> categories_;
  std::map<CocoId, std::vector<Object>> objects_;  ///< By image.
  std::map<CocoId, Federated> federated_;
  std::size_t object_count_ = 0;
};

}  // namespace

LabelList read_coco_file(const std::filesystem::path& path, Warnings& warnings, bool with_masks) {
  CocoTables tables;
  LabelList tasks{.is_ordered = false};
  const auto add = [&](const std::string& list, const Json& entry) {
    if (list.empty() && entry.contains("data")) add_label_studio_task(entry, tasks);
    tables.add(list, entry);
  };
  const Json rest = read_json_entries(path, add, with_masks);
  if (!tasks.images.empty()) return tasks;
  for (const char* list : {"images", "annotations", "categories"}) {
    if (rest.contains(list) && rest[list].is_array()) continue;
    fail("{}: it has no \"{}\" list; COCO labels have \"images\", \"annotations\" and \"categories\"{}", path.string(),
         list, rest.contains("shapes") ? ". For LabelMe's files, give their folder" : "");
  }
  std::size_t strays = 0;
  LabelList list = with_error_place(path.string(), [&] { return tables.join(strays); });
  if (strays > 0) {
    warnings.push_back(
        fmt::format("{}: annotations of images that it does not list are left out ({})", path.string(), strays));
  }
  return list;
}

}  // namespace detquant
