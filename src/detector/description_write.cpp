#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "data/preprocess_text.hpp"
#include "detector/description.hpp"

namespace detquant {
namespace {

/// A JSON string, which is a YAML string too.
std::string in_quotes(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string head_yaml(const HeadSummary& head) {
  std::string text = fmt::format("head:\n  family: {}\n", head.family);
  if (head.boxes) text += fmt::format("  boxes: {}  # xyxy, yxyx, cxcywh or cycxhw\n", *head.boxes);
  if (head.normalised) text += fmt::format("  normalised: {}  # boxes in 0..1, not in pixels\n", *head.normalised);
  if (!head.strides.empty()) text += fmt::format("  strides: {}\n", head.strides);
  if (!head.anchors.empty()) text += "  anchors:  # width, height, width, ... in pixels, the finest level first\n";
  for (const std::vector<float>& level : head.anchors) text += fmt::format("    - {}\n", level);
  if (!head.scale_x_y.empty()) text += fmt::format("  scale_x_y: {}  # for each level\n", head.scale_x_y);
  if (head.new_coords) text += fmt::format("  new_coords: {}\n", *head.new_coords);

  text += head.names_source == "assumed" ? "classes:  # assumed from their number\n" : "classes:\n";
  for (int index = 0; index < head.classes; ++index)
    text += fmt::format("  - {}\n", in_quotes(head.names.empty() ? fmt::to_string(index) : head.names[index]));
  return text;
}

}  // namespace

std::string description_yaml(const PreprocessChoice& choice, const std::optional<HeadSummary>& head) {
  const Preprocess& preprocess = choice.preprocess;
  return fmt::format(
      R"(# A detquant description. Edit it, and pass it to any verb with --describe. What you delete is worked out afresh.
version: 1
preprocess:  # {}
  order: {}
  mean: {}  # the input is (pixel - mean) / std, with pixels in 0..255
  std: {}
  fit: {}  # letterbox, corner or stretch
  size: [{}, {}]  # width, height
{})",
      choice.evidence, preprocess.bgr ? "bgr" : "rgb", preprocess.mean, preprocess.std, name_of(preprocess.fit),
      preprocess.size.width, preprocess.size.height, head ? head_yaml(*head) : "head:\n  family: unknown\n");
}

std::string description_json(const std::optional<Preprocess>& preprocess, const HeadDescription& head,
                             const std::vector<std::string>& classes) {
  std::string text = R"({"version": 1)";
  if (preprocess) {
    text += fmt::format(R"(, "preprocess": {{"order": "{}", "mean": {}, "std": {}, "fit": "{}", "size": [{}, {}]}})",
                        preprocess->bgr ? "bgr" : "rgb", preprocess->mean, preprocess->std, name_of(preprocess->fit),
                        preprocess->size.width, preprocess->size.height);
  }
  std::vector<std::string> fields;
  if (head.family) fields.push_back(R"("family": )" + in_quotes(*head.family));
  if (head.boxes) fields.push_back(R"("boxes": )" + in_quotes(*head.boxes));
  if (head.normalised) fields.push_back(fmt::format(R"("normalised": {})", *head.normalised));
  if (!head.strides.empty()) fields.push_back(fmt::format(R"("strides": {})", head.strides));
  if (!head.anchors.empty()) fields.push_back(fmt::format(R"("anchors": {})", head.anchors));
  if (!head.scale_x_y.empty()) fields.push_back(fmt::format(R"("scale_x_y": {})", head.scale_x_y));
  if (head.new_coords) fields.push_back(fmt::format(R"("new_coords": {})", *head.new_coords));
  if (!fields.empty()) text += fmt::format(R"(, "head": {{{}}})", fmt::join(fields, ", "));

  std::vector<std::string> names(classes.size());
  std::ranges::transform(classes, names.begin(), in_quotes);
  if (!names.empty()) text += fmt::format(R"(, "classes": [{}])", fmt::join(names, ", "));
  return text + "}";
}

}  // namespace detquant
