#include "data/voc_file.hpp"

#include <cmath>
#include <pugixml.hpp>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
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

VocObject read_object(const pugi::xml_node& node) {
  const pugi::xml_node box = child_of(node, "bndbox");
  const std::string difficult = lower_case(text_of(node, "difficult"));
  const VocObject object{
      text_of(node, "name"),
      {corner_of(box, "xmin"), corner_of(box, "ymin"), corner_of(box, "xmax"), corner_of(box, "ymax")},
      difficult == "true" || parse_number(difficult).value_or(0) != 0};
  if (object.name.empty()) fail("it has no <name>");
  if (object.box.right < object.box.left || object.box.bottom < object.box.top) {
    fail("the box has a negative size, {}x{}", object.box.right - object.box.left, object.box.bottom - object.box.top);
  }
  return object;
}

/// It only serves a warning, and some tools write 0.
std::optional<Size> read_size(const pugi::xml_node& node) {
  const Size size{child_of(node, "width").text().as_int(), child_of(node, "height").text().as_int()};
  return size.width > 0 && size.height > 0 ? std::optional(size) : std::nullopt;
}

}  // namespace

VocFile read_voc_file(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  pugi::xml_document document;
  const auto parsed = document.load_buffer(bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) fail("{}: it is not valid XML: {}, at byte {}", path.string(), parsed.description(), parsed.offset);
  const pugi::xml_node root = document.document_element();
  if (!has_tag(root, "annotation")) {
    fail("{}: expected Pascal VOC's <annotation>, but it holds <{}>", path.string(), root.name());
  }
  VocFile file{read_size(child_of(root, "size"))};
  for (const pugi::xml_node& node : root) {
    if (!has_tag(node, "object")) continue;
    try {
      file.objects.push_back(read_object(node));
    } catch (const Error& error) {
      fail("{}: object {}: {}", path.string(), file.objects.size() + 1, error.what());
    }
  }
  return file;
}

}  // namespace detquant
