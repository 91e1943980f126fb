#include "detector/postprocess/selection.hpp"

#include <ranges>

#include "detector/anatomy.hpp"
#include "detector/heads/extras.hpp"

namespace detquant {
namespace {

/// Some exporters run NMS in a loop over the batch.
bool suppresses(const Node& node) { return node.is_any({"NonMaxSuppression", "Loop"}); }

/// The decode's three-dimensional tensors that depend on no selection, such as NMS or TopK, latest first.
struct Untouched {
  Names all;
  Names chosen_from;  ///< Those that are outputs, or are read by a selection or by a node after one.
};

Untouched find_untouched(const Tail& tail) {
  const Anatomy anatomy = find_anatomy(tail.graph());
  NameSet touched;
  NameSet read(tail.outputs.begin(), tail.outputs.end());
  Names clean;
  for (const Node& node : tail.graph().nodes) {
    if (anatomy.in_body[tail.links().index(node)]) continue;
    const Names reads = node.reads();
    if (suppresses(node) || node.is_any({"TopK", "ArgMax", "NonZero", "Compress"}) ||
        std::ranges::any_of(reads, [&](const std::string& name) { return touched.contains(name); })) {
      touched.insert(node.outputs.begin(), node.outputs.end());
      read.insert(reads.begin(), reads.end());
    } else {
      clean.insert(clean.end(), node.outputs.begin(), node.outputs.end());
    }
  }
  Untouched untouched;
  for (const std::string& name : std::views::reverse(clean)) {
    if (name.empty() || tail.type(name).dtype != DType::float32 || tail.shape(name).size() != 3) continue;
    untouched.all.push_back(name);
    if (read.contains(name)) untouched.chosen_from.push_back(name);
  }
  return untouched;
}

}  // namespace

std::optional<Head> find_candidates(Tail tail) {
  const Untouched untouched = find_untouched(tail);
  const std::optional<std::string>& wanted = tail.description().head.family;
  const auto is_wanted = [&](const std::optional<Head>& head) {
    return head && (!wanted || wanted == head->summary.family);
  };
  std::size_t levels = 0;
  for (const std::string& name : untouched.all) levels = std::max(levels, tail.levels_behind(name).size());
  // Rows that hold all of a candidate say more than the parts that NMS is handed.
  for (const std::string& name : untouched.all) {
    if (tail.levels_behind(name).size() < levels) continue;
    tail.outputs = {name};
    for (const auto recognise : {recognise_yolov5, recognise_yolov8}) {
      if (auto head = recognise(tail); is_wanted(head)) return head;
    }
  }
  tail.outputs = untouched.chosen_from;
  if (auto head = recognise_family(tail)) return head;
  tail.outputs = untouched.all;
  const std::optional<Head> head = recognise_boxes_and_scores(tail);
  return is_wanted(head) ? head : std::nullopt;
}

std::string selection_in(const Tail& tail) {
  const Anatomy anatomy = find_anatomy(tail.graph());
  std::string found = "none";
  for (const Node& node : tail.graph().nodes) {
    if (anatomy.in_body[tail.links().index(node)]) continue;
    if (suppresses(node)) return "nms";
    if (node.is("TopK")) found = "topk";
  }
  return found;
}

std::optional<Head> recognise_before_selection(const Tail& tail) {
  std::optional<Head> head = find_candidates(tail);
  if (!head) return std::nullopt;
  head->summary.selection = selection_in(tail);
  head->extra.reset();
  head->selected = match_outputs(tail, *head);
  if (!head->selected) return head;
  if (head->summary.selection != "nms") head->selected->suppression = head->candidates.suppression;
  if (head->selected->extras) return head;
  // A conversion may have blurred the head, so that only the names of `export` tell what else the outputs hold.
  Head named{head->summary};
  std::tie(named.summary.keypoints, named.summary.masks, named.summary.oriented) = std::tuple(0, false, false);
  named = with_exported_extras(named, tail, exported_extras(tail));
  std::tie(head->summary, head->selected->extras) = std::tie(named.summary, named.candidates.extras);
  return head;
}

}  // namespace detquant
