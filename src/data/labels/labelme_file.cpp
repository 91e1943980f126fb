// LabelMe's JSON, one file for each image. Each shape with an area counts as its upright box.
#include <cmath>

#include "data/labels/json_entries.hpp"

namespace detquant {
namespace {

std::optional<Box> box_of_shape(const nlohmann::json& shape) {
  const nlohmann::json type = shape.value("shape_type", nlohmann::json());
  if (type == "point" || type == "points" || type == "line" || type == "linestrip") return std::nullopt;
  std::vector<double> points;
  for (const nlohmann::json& point : shape.at("points"))
    points.insert(points.end(), {number_of(point.at(0), "points"), number_of(point.at(1), "points")});
  if (points.size() < 4) fail("a shape needs at least two points");
  if (type != "circle") return box_around(points);
  const double radius = std::hypot(points[2] - points[0], points[3] - points[1]);
  return Box{points[0] - radius, points[1] - radius, points[0] + radius, points[1] + radius};
}

}  // namespace

void add_labelme_file(const std::filesystem::path& path, LabelList& list) {
  ListedImage image{path};
  // Shapes with one name and one group are the parts of one object.
  std::map<std::pair<int, nlohmann::json>, std::size_t> groups;
  const nlohmann::json rest = read_json_entries(path, [&](const std::string& key, const nlohmann::json& shape) {
    const std::optional<Box> box = key == "shapes" ? box_of_shape(shape) : std::nullopt;
    if (!box) return;
    const int category = list.use_category(shape.at("label").get<std::string>());
    const nlohmann::json group = shape.value("group_id", nlohmann::json());
    const auto [entry, is_new] = groups.emplace(std::pair(category, group), image.ground_truths.size());
    if (is_new || group.is_null()) return image.ground_truths.push_back(labelled_object(*box, category));
    const Box& other = image.ground_truths[entry->second].box;
    const std::array corners{box->left,  box->top,  box->right,  box->bottom,
                             other.left, other.top, other.right, other.bottom};
    image.ground_truths[entry->second] = labelled_object(box_around(corners), category);
  });
  if (!rest.contains("shapes")) fail("{}: expected LabelMe's labels, but it has no \"shapes\" list", path.string());
  const auto side = [&](const char* key) {
    return rest.contains(key) && rest[key].is_number() ? rest[key].get<double>() : 0;
  };
  image.size = labelled_size(side("imageWidth"), side("imageHeight"));
  list.images.push_back(std::move(image));
}

}  // namespace detquant
