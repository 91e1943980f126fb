#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "data/images/preprocess_text.hpp"
#include "detector/description/description.hpp"

namespace detquant {
namespace {

/// A JSON string, which is a YAML string too.
std::string in_quotes(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string text_of(const std::optional<std::string>& word) { return in_quotes(*word); }

template <typename T>
std::string text_of(const std::optional<T>& value) {
  return fmt::format("{}", *value);
}

template <typename T>
std::string text_of(const std::vector<T>& values) {
  return fmt::format("{}", values);
}

/// A guess is written as a comment, since all that a description file says is binding.
std::string head_yaml(const HeadSummary& head) {
  const std::map<std::string_view, std::string_view> notes{
      {"boxes", "xyxy, yxyx, cxcywh or cycxhw"},
      {"normalised", "boxes in 0..1, not in pixels"},
      {"anchors", "width, height, width, ... in pixels, the finest level first"},
      {"scale_x_y", "for each level"},
      {"class_columns", "the first, and the one after the last"},
      {"cell_offset", "boxes are measured from a cell's corner (0) or its middle (0.5)"},
      {"variances", "x, y, width, height"}};
  const char* mark = head.guess.empty() ? "  " : "  # ";
  std::string text = head.guess.empty() ? "head:\n" : "head:  # only a guess: correct it, and remove each #\n";
  text += fmt::format("{}family: {}\n", mark, head.family);
  HeadDescription said = description_of(head);
  said.family.reset();
  for_each_head_field(said, said, [&](const char* key, const auto& field, const auto&) {
    if (!is_given(field)) return;
    const std::string note = notes.contains(key) ? fmt::format("  # {}", notes.at(key)) : "";
    text += fmt::format("{}{}: {}{}\n", mark, key, text_of(field), note);
  });
  if (!head.guess.empty()) return text;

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
  for_each_head_field(head, head, [&](const char* key, const auto& field, const auto&) {
    if (is_given(field)) fields.push_back(fmt::format(R"("{}": {})", key, text_of(field)));
  });
  if (!fields.empty()) text += fmt::format(R"(, "head": {{{}}})", fmt::join(fields, ", "));

  std::vector<std::string> names(classes.size());
  std::ranges::transform(classes, names.begin(), in_quotes);
  if (!names.empty()) text += fmt::format(R"(, "classes": [{}])", fmt::join(names, ", "));
  return text + "}";
}

}  // namespace detquant
