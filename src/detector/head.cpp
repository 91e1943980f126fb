#include "detector/head.hpp"

namespace detquant {

std::optional<Head> recognise_head(const Tail& tail) {
  for (const auto recognise : {recognise_end_to_end, recognise_yolox, recognise_gfl, recognise_yolov5, recognise_yolov8,
                               recognise_fastestdet}) {
    if (auto head = recognise(tail)) {
      head->convention.size = tail.input();
      return head;
    }
  }
  return std::nullopt;
}

}  // namespace detquant
