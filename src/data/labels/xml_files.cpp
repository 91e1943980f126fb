// Pascal VOC's files, one for each image, and CVAT's one file for all.
#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "data/labels/label_list.hpp"
#include "data/text.hpp"

namespace detquant {
namespace {

bool has_tag(const pugi::xml_node& node, std::string_view tag) { return lower_case(node.name()) == tag; }

/// Among its own children only: the hands and feet of a person have names and boxes too.
pugi::xml_node child_of(const pugi::xml_node& parent, std::string_view tag) {
  return parent.find_child([&](const pugi::xml_node& child) { return has_tag(child, tag); });
}

std::string text_of(const pugi::xml_node& parent, std::string_view tag) { return child_of(parent, tag).text().get(); }

double corner_of(const pugi::xml_node& box, std::string_view tag) {
  const std::string text = text_of(box, tag);
  if (text.empty()) fail("it has no <{}> in a <bndbox>", tag);
  const std::optional<double> number = parse_number(text);
  if (!number) fail("<{}> must be a number, not {:?}", tag, text.substr(0, 40));
  if (std::abs(*number) > limits::coordinate) fail("<{}> must be under {:g}", tag, limits::coordinate);
  return *number;
}

GroundTruth read_voc_object(const pugi::xml_node& node, LabelList& list) {
  const pugi::xml_node box = child_of(node, "bndbox");
  const Box corners{corner_of(box, "xmin"), corner_of(box, "ymin"), corner_of(box, "xmax"), corner_of(box, "ymax")};
  if (text_of(node, "name").empty()) fail("it has no <name>");
  GroundTruth object = labelled_object(corners, list.use_category(text_of(node, "name")));
  const std::string difficult = lower_case(text_of(node, "difficult"));
  object.crowd = difficult == "true" || parse_number(difficult).value_or(0) != 0;
  return object;
}

pugi::xml_node load_xml(const std::filesystem::path& path, pugi::xml_document& document) {
  const std::string bytes = read_file(path);
  const auto parsed = document.load_buffer(bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) fail("{}: it is not valid XML: {}, at byte {}", path.string(), parsed.description(), parsed.offset);
  return document.document_element();
}

double number_from(const std::string& text) {
  const std::optional<double> number = parse_number(text);
  if (!number) fail("expected a number, not {:?}", text.substr(0, 40));
  return *number;
}

/// Absent for what has no area, such as a tag or key points.
std::optional<Box> box_of_cvat_shape(const pugi::xml_node& shape) {
  const auto number = [&](const char* key) { return number_from(shape.attribute(key).as_string()); };
  const double degrees = shape.attribute("rotation").empty() ? 0 : number("rotation");
  if (has_tag(shape, "box")) {
    const Box box{number("xtl"), number("ytl"), number("xbr"), number("ybr")};
    return box_around_turned(box, degrees, box.centre(0), box.centre(1));
  }
  if (has_tag(shape, "mask"))
    return Box{number("left"), number("top"), number("left") + number("width"), number("top") + number("height")};
  if (!has_tag(shape, "polygon")) return std::nullopt;
  std::string text = shape.attribute("points").as_string();
  std::ranges::replace(text, ';', ',');
  std::vector<double> points;
  std::istringstream words(text);
  for (std::string word; std::getline(words, word, ',');) points.push_back(number_from(word));
  if (points.size() < 4) fail("a polygon needs at least two points");
  return box_around(points);
}

}  // namespace

void add_voc_file(const std::filesystem::path& path, LabelList& list) {
  pugi::xml_document document;
  const pugi::xml_node root = load_xml(path, document);
  if (!has_tag(root, "annotation"))
    fail("{}: expected Pascal VOC's <annotation>, but it holds <{}>", path.string(), root.name());
  const pugi::xml_node size = child_of(root, "size");
  ListedImage image{
      path, labelled_size(child_of(size, "width").text().as_double(), child_of(size, "height").text().as_double())};
  for (const pugi::xml_node& node : root) {
    if (!has_tag(node, "object")) continue;
    const std::string place = fmt::format("{}: object {}", path.string(), image.ground_truths.size() + 1);
    image.ground_truths.push_back(with_error_place(place, [&] { return read_voc_object(node, list); }));
  }
  list.images.push_back(std::move(image));
}

void count_pixels_from_zero(LabelList& list) {
  for (const ListedImage& image : list.images) {
    const auto counts_from_one = [](const GroundTruth& object) {
      return std::min(object.box.left, object.box.top) >= 1;
    };
    if (!std::ranges::all_of(image.ground_truths, counts_from_one)) return;
  }
  for (ListedImage& image : list.images) {
    for (GroundTruth& object : image.ground_truths) {
      object.box = {object.box.left - 1, object.box.top - 1, object.box.right, object.box.bottom};
      object.area = object.box.area();
    }
  }
}

LabelList read_cvat_file(const std::filesystem::path& path) {
  pugi::xml_document document;
  const pugi::xml_node root = load_xml(path, document);
  if (!has_tag(root, "annotations"))
    fail("{}: expected CVAT's <annotations>, but it holds <{}>. For Pascal VOC files, give their folder", path.string(),
         root.name());
  LabelList list;
  for (const pugi::xpath_node& name : root.select_nodes("meta/*/labels/label[not(parent)]/name"))
    list.categories.push_back({name.node().text().get()});
  list.is_ordered = !list.categories.empty();
  for (const pugi::xml_node& node : root.children("image")) {
    ListedImage image{portable_path(node.attribute("name").as_string()),
                      labelled_size(node.attribute("width").as_double(), node.attribute("height").as_double())};
    with_error_place(fmt::format("{}: image {}", path.string(), image.file.string()), [&] {
      for (const pugi::xml_node& shape : node) {
        if (const std::optional<Box> box = box_of_cvat_shape(shape))
          image.ground_truths.push_back(labelled_object(*box, list.use_category(shape.attribute("label").as_string())));
      }
    });
    list.images.push_back(std::move(image));
  }
  return list;
}

}  // namespace detquant
