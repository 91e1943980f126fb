#include "detector/description/class_names.hpp"

#include <array>

#include "core/fail.hpp"
#include "data/labels/categories.hpp"
#include "data/labels/class_names.hpp"

namespace detquant {
namespace {

// clang-format off
/// By COCO's category ids, of which eleven are not in use.
constexpr std::array<std::string_view, 91> coco_names{
    "", "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "", "backpack", "umbrella", "", "", "handbag", "tie", "suitcase",
    "frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard",
    "surfboard", "tennis racket", "bottle", "", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana",
    "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", "", "dining table", "", "", "toilet", "", "tv", "laptop", "mouse", "remote", "keyboard",
    "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush"};
// clang-format on

/// Models of COCO have 80 classes, or one for each id from 0 or from 1.
std::vector<std::string> assumed_names(int classes) {
  std::vector<std::string> names;
  if (classes != 80 && classes != 90 && classes != std::ssize(coco_names)) return names;
  for (int index = 0; index < classes; ++index) names.emplace_back(coco_names[category_id_of(index, classes)]);
  return names;
}

}  // namespace

void name_classes(HeadSummary& head, const DescriptionOptions& options, const Description& described,
                  const Description& stored, const std::string& model) {
  const auto take = [&](const std::vector<std::string>& names, const char* source, const std::string& label) {
    if (!head.names.empty() || names.empty()) return;
    if (std::ssize(names) != head.classes)
      fail("{}: it names {} classes, but {} has {}", label, names.size(), model, head.classes);
    head.names = names;
    head.names_source = source;
  };
  take(options.names, "flags", "--names");
  if (!options.names_file.empty()) take(read_class_names(options.names_file), "flags", options.names_file.string());
  take(described.classes, "description", described.label);
  if (std::ssize(stored.classes) == head.classes) take(stored.classes, "metadata", stored.label);
  take(assumed_names(head.classes), "assumed", model);
}

}  // namespace detquant
