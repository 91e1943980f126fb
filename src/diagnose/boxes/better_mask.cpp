// An anchor only multiplies a box's size, so one run of the network serves every mask. A few images pick a rival, and
// only if there is one is it scored on all of them.
#include "diagnose/boxes/better_mask.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "detector/postprocess/predictor.hpp"
#include "diagnose/boxes/anchor_masks.hpp"
#include "metrics/bootstrap.hpp"
#include "metrics/coco.hpp"

namespace detquant {
namespace {

constexpr std::size_t screening_images = 48;  ///< Every mask costs an NMS on each, so they are kept few.
/// Lower scores slow NMS, and hardly move mAP.
constexpr float screening_conf = 0.01F;
constexpr double least_mask_gain = 0.02;  ///< As a share of the model's mAP. A smaller gain is not worth a warning.

/// The corners with each box's size changed from one grid's anchor to the other's. Both are `Grid::table`s.
Tensor reanchored(const Tensor& corners, const Tensor& before, const Tensor& after) {
  const std::span<const float> old_anchors = before.values<float>();
  const std::span<const float> new_anchors = after.values<float>();
  Tensor result(corners.shape(), corners.floats());
  const std::span<float> boxes = result.writable<float>();
  for (std::size_t row = 0; row < boxes.size() / 4; ++row) {
    for (const std::size_t axis : {0, 1}) {
      float& low = boxes[4 * row + axis];
      float& high = boxes[4 * row + axis + 2];
      const float growth = (high - low) / 2 * (new_anchors[6 * row + 4 + axis] / old_anchors[6 * row + 4 + axis] - 1);
      low -= growth;
      high += growth;
    }
  }
  return result;
}

struct MaskTrial {
  const DetectorModel& detector;
  const MaskedHead& head;
  const Preprocess& preprocess;
  const Workers& workers;
  Predictor predictor{detector};

  /// For each of the choices, each image's detections.
  std::vector<std::vector<Detections>> detect(const std::vector<Masks>& choices, const ImageSet& images,
                                              const DetectionOptions& options) const {
    const Tensor own = head.grid.table();
    std::vector<Tensor> tables(choices.size());
    std::ranges::transform(choices, tables.begin(), [&](const Masks& masks) { return head.with(masks).table(); });
    std::vector found(choices.size(), std::vector<Detections>(images.size()));
    workers.for_each("Trying masks", detector.input.batches(images), [&](std::size_t batch) {
      const std::vector<NumberedImage> pictures = detector.input.load_batch(images, batch);
      for (std::size_t index = 0; const Candidates& all : predictor.candidates(pictures, preprocess)) {
        const Size size{pictures[index].width, pictures[index].height};
        for (std::size_t choice = 0; choice < choices.size(); ++choice) {
          found[choice][batch * detector.input.batch + index] = predictor.postprocessor().select(
              {reanchored(all.boxes, own, tables[choice]), all.scores}, size, preprocess, options);
        }
        ++index;
      }
    });
    return found;
  }
};

double map_of(const std::vector<GroundTruths>& ground_truths, const std::vector<Detections>& found) {
  return coco_score(ground_truths, found).figures.map.value_or(0);
}

/// Each level's best run of neighbouring anchors, with the other levels left as they are.
Masks screen_masks(const MaskTrial& trial, const LabelledImages& data, DetectionOptions options) {
  const Masks own = trial.head.masks();
  std::vector<Masks> choices{own};
  std::vector<std::size_t> changed_level{0};
  for (std::size_t level = 0; level < own.size(); ++level) {
    Masks masks = own;
    for (std::size_t first = 0; first + own[level].size() <= trial.head.layers[level].anchors.size() / 2; ++first) {
      std::iota(masks[level].begin(), masks[level].end(), first);
      if (masks == own) continue;
      choices.push_back(masks);
      changed_level.push_back(level);
    }
  }
  // Spread out, since neighbouring images are often alike.
  LabelledImages few;
  const std::size_t count = std::min(screening_images, data.images.size());
  for (std::size_t index = 0; index < count; ++index) {
    few.images.push_back(data.images[index * data.images.size() / count]);
    few.ground_truths.push_back(data.ground_truths[index * data.images.size() / count]);
  }
  options.conf = std::max(options.conf, screening_conf);
  const auto found = trial.detect(choices, few.images, options);

  Masks best = own;
  std::vector<double> bars(own.size(), map_of(few.ground_truths, found[0]) * (1 + least_mask_gain));
  for (std::size_t choice = 1; choice < choices.size(); ++choice) {
    const std::size_t level = changed_level[choice];
    if (const double map = map_of(few.ground_truths, found[choice]); map > bars[level]) {
      bars[level] = map;
      best[level] = choices[choice][level];
    }
  }
  return best;
}

std::string mask_advice(const MaskedHead& head, const Masks& better) {
  if (head.layers.front().mask_line == 0) {
    std::vector<std::vector<float>> anchors;
    for (const std::size_t level : head.grid.by_stride()) {
      YoloLayer layer = head.layers[level];
      layer.mask = better[level];
      anchors.push_back(layer.own_anchors());
    }
    return fmt::format("`anchors: {}` in what `inspect --save FILE` writes, passed with --describe", anchors);
  }
  Names lines;
  for (std::size_t level = 0; level < better.size(); ++level) {
    const YoloLayer& layer = head.layers[level];
    if (layer.mask == better[level]) continue;
    lines.push_back(fmt::format("`mask = {}` in place of {} on line {}", fmt::join(better[level], ","),
                                fmt::join(layer.mask, ","), layer.mask_line));
  }
  return fmt::format("{} of the cfg file", fmt::join(lines, " and "));
}

}  // namespace

void warn_of_better_mask(const DetectorModel& detector, const LabelledImages& data,
                         const std::vector<Detections>& found, const Preprocess& preprocess,
                         const DetectionOptions& options, const Workers& workers, Warnings& warnings) {
  const std::optional<MaskedHead> head = masked_head(detector);
  if (!head) return;
  const MaskTrial trial{detector, *head, preprocess, workers};
  const Masks rival = screen_masks(trial, data, options);
  if (rival == head->masks()) return;
  const std::vector<Detections> rival_found = trial.detect({rival}, data.images, options).front();
  const double own_map = map_of(data.ground_truths, found);
  const Interval gain = map_difference(data.ground_truths, found, rival_found, workers);
  if (gain.low <= 0 || gain.value < least_mask_gain * own_map) return;
  warnings.push_back(fmt::format(
      "{}: another anchor mask scores clearly better, mAP {:.2f} against {:.2f}, so the weights were probably trained "
      "with it. Nothing was changed. To use it, write {}",
      detector.source.label, own_map + gain.value, own_map, mask_advice(*head, rival)));
}

}  // namespace detquant
