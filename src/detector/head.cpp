#include "detector/head.hpp"

#include "core/fail.hpp"
#include "detector/heads/extras.hpp"
#include "detector/postprocess/selection.hpp"

namespace detquant {

// One file each in heads/.
std::optional<Head> recognise_end_to_end(const Tail& tail);
std::optional<Head> recognise_best_class(const Tail& tail);
std::optional<Head> recognise_yolox(const Tail& tail);
std::optional<Head> recognise_mediapipe(const Tail& tail);
std::optional<Head> recognise_gfl(const Tail& tail);
std::optional<Head> recognise_fastestdet(const Tail& tail);
std::optional<Head> recognise_fastest_v2(const Tail& tail);
std::optional<Head> recognise_yunet(const Tail& tail);
std::optional<Head> recognise_scrfd(const Tail& tail);
std::optional<Head> recognise_raw_anchors(const Tail& tail);
std::optional<Head> recognise_corner_priors(const Tail& tail);
std::optional<Head> recognise_ssd(const Tail& tail);
std::optional<Head> recognise_fomo(const Tail& tail);

namespace {

struct Family {
  const char* name;
  std::optional<Head> (*recognise)(const Tail&);
};

/// The first match wins, so the strictest patterns come first. One recogniser may serve several families.
constexpr Family families[] = {{"end-to-end", recognise_end_to_end},
                               {"best-class", recognise_best_class},
                               {"yolox", recognise_yolox},
                               {"mediapipe", recognise_mediapipe},
                               {"gfl", recognise_gfl},
                               {"yolov5", recognise_yolov5},
                               {"yolov8", recognise_yolov8},
                               {"fastestdet", recognise_fastestdet},
                               {"yolo-fastest-v2", recognise_fastest_v2},
                               {"yunet", recognise_yunet},
                               {"scrfd", recognise_scrfd},
                               {"raw-yolov5", recognise_raw_anchors},
                               {"raw-darknet", recognise_raw_anchors},
                               {"st-ssd", recognise_corner_priors},
                               {"boxes-and-scores", recognise_boxes_and_scores},
                               {"detr", recognise_boxes_and_scores},
                               {"ssd", recognise_ssd},
                               {"fomo", recognise_fomo}};

/// Fails on a described value that the head does not use, which would otherwise be ignored in silence.
void check_description(const Tail& tail, const std::optional<Head>& head) {
  const Description& description = tail.description();
  const HeadDescription& said = description.head;
  if (!head && said != HeadDescription{})
    fail("{}: the outputs of {} do not fit the head described", description.label, tail.graph().label);
  if (!head) return;
  for_each_head_field(said, head->summary, [&](const char* key, const auto& given, const auto& used) {
    if (!is_given(given) || given == used) return;
    fail("{}: `{}` cannot be changed for {}: its {} head fixes that, or has no such thing", description.label, key,
         tail.graph().label, head->summary.family);
  });
}

std::optional<Head> recognise_outputs(Tail tail) {
  const DecodedExtras extras = exported_extras(tail);
  for (const auto& [kind, name] : extras) std::erase(tail.outputs, name);
  const std::optional<Head> head = recognise_family(tail);
  return head ? std::optional(with_exported_extras(*head, tail, extras)) : std::nullopt;
}

}  // namespace

Names head_families() {
  Names names;
  for (const Family& family : families) names.emplace_back(family.name);
  return names;
}

std::optional<Head> recognise_family(const Tail& tail) {
  const std::optional<std::string>& wanted = tail.description().head.family;
  for (const auto& [name, recognise] : families) {
    if (wanted && wanted != name) continue;
    if (auto head = recognise(tail); head && (!wanted || wanted == head->summary.family)) return head;
  }
  return std::nullopt;
}

std::optional<Head> recognise_head(const Tail& tail, std::optional<Head> recorded) {
  if (tail.description().head.family == "unknown") return std::nullopt;
  const bool selects = selection_in(tail) != "none" && !recognise_end_to_end(tail);
  std::optional<Head> head = std::move(recorded);
  if (!head) head = selects ? recognise_before_selection(tail) : recognise_outputs(tail);
  check_description(tail, head);
  if (head) head->convention.size = tail.input().size;
  return head;
}

}  // namespace detquant
