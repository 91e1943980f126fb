// Label Studio's own JSON: a list of tasks, each an image and what one or more people drew on it, in percent of its
// size.
#include "data/labels/json_entries.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

using Json = nlohmann::json;

/// The key is whatever the project's template calls it. Local files are served as "...?d=PATH".
std::filesystem::path image_of_task(const Json& data) {
  const auto named = data.contains("image") ? data.find("image")
                                            : std::find_if(data.begin(), data.end(), std::mem_fn(&Json::is_string));
  if (named == data.end()) fail("its \"data\" names no image");
  const std::string address = named->get<std::string>();
  const std::size_t served = address.find("?d=");
  return portable_path(served == std::string::npos ? address.substr(0, address.find('?')) : address.substr(served + 3));
}

Box box_of_region(const Json& value, Size size) {
  const auto in_pixels = [&](const Json& percent, int axis) {
    return number_of(percent, "value") / 100 * (axis == 0 ? size.width : size.height);
  };
  std::vector<double> points;
  for (const Json& point : value.value("points", Json::array()))
    points.insert(points.end(), {in_pixels(point.at(0), 0), in_pixels(point.at(1), 1)});
  if (!points.empty()) return box_around(points);
  const double left = in_pixels(value.at("x"), 0);
  const double top = in_pixels(value.at("y"), 1);
  const Box box{left, top, left + in_pixels(value.at("width"), 0), top + in_pixels(value.at("height"), 1)};
  return box_around_turned(box, number_in(value, "rotation").value_or(0), left, top);
}

}  // namespace

void add_label_studio_task(const Json& task, LabelList& list) {
  const Json& annotations = task.at("annotations");
  const auto first = std::find_if(annotations.begin(), annotations.end(),
                                  [](const Json& one) { return !one.value("was_cancelled", false); });
  // A task that nobody has done is no background image.
  if (first == annotations.end()) return;
  ListedImage image{image_of_task(task.at("data"))};
  for (const Json& region : first->at("result")) {
    const std::string kind = region.value("type", "");
    if (kind != "rectanglelabels" && kind != "polygonlabels") continue;
    image.size = labelled_size(number_of(region.at("original_width"), "original_width"),
                               number_of(region.at("original_height"), "original_height"));
    if (!image.size) fail("a region's image has no size");
    for (const Json& name : region.at("value").at(kind))
      image.ground_truths.push_back(
          labelled_object(box_of_region(region["value"], *image.size), list.use_category(name.get<std::string>())));
  }
  list.images.push_back(std::move(image));
}

}  // namespace detquant
