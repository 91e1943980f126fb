#include "detector/head.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "detector/selection.hpp"

namespace detquant {
namespace {

/// A value that the head had no use for would otherwise be ignored in silence.
void check_description(const Tail& tail, const std::optional<Head>& head) {
  const Description& description = tail.description();
  const HeadDescription& said = description.head;
  if (!head && said != HeadDescription{})
    fail("{}: the outputs of {} do not fit the head described", description.label, tail.graph().label);
  if (!head) return;
  const auto check = [&](const char* key, const auto& given, const auto& used) {
    if (given == std::decay_t<decltype(given)>{} || given == used) return;
    fail("{}: `{}` cannot be changed for {}: its {} head fixes that, or has no such thing", description.label, key,
         tail.graph().label, head->summary.family);
  };
  check("family", said.family, head->summary.family);
  check("strides", said.strides, head->summary.strides);
  check("anchors", said.anchors, head->summary.anchors);
  check("scale_x_y", said.scale_x_y, head->summary.scale_x_y);
  check("new_coords", said.new_coords, head->summary.new_coords);
  check("boxes", said.boxes, head->summary.boxes);
  check("normalised", said.normalised, head->summary.normalised);
}

}  // namespace

std::optional<Head> recognise_family(const Tail& tail) {
  const std::optional<std::string>& wanted = tail.description().head.family;
  for (const auto recognise :
       {recognise_end_to_end, recognise_yolox, recognise_gfl, recognise_yolov5, recognise_yolov8, recognise_fastestdet,
        recognise_yunet, recognise_scrfd, recognise_raw_anchors, recognise_boxes_and_scores, recognise_ssd}) {
    if (auto head = recognise(tail); head && (!wanted || wanted == head->summary.family)) return head;
  }
  return std::nullopt;
}

std::optional<Head> recognise_head(const Tail& tail, std::optional<Head> recorded) {
  if (tail.description().head.family == "unknown") return std::nullopt;
  const bool selects = selection_in(tail) != "none" && !recognise_end_to_end(tail);
  std::optional<Head> head = std::move(recorded);
  if (!head) head = selects ? recognise_before_selection(tail) : recognise_family(tail);
  check_description(tail, head);
  if (head) head->convention.size = tail.input().size;
  return head;
}

}  // namespace detquant
