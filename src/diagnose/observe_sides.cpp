#include <algorithm>
#include <numeric>

#include "data/labels/categories.hpp"
#include "diagnose/comparison.hpp"
#include "metrics/agreement.hpp"
#include "metrics/differences.hpp"

namespace detquant {
namespace {

/// In points of agreement, by which a conversion's own head must beat the source's. Wide, as a fault can mimic a head.
constexpr double own_head_margin = 50;

std::vector<Detections> by_own_head(const Side& side, const ImageSet& images, const DetectionOptions& options,
                                    const Workers& workers) {
  return Predictor(*side.detector).detect_all(images, side.preprocess, options, workers, "Detecting");
}

std::vector<Detections> by_head_of(const Side& model, const Side& side, const ImageSet& images,
                                   const Workers& workers) {
  const Names all = DecodeGraph(*model.detector, model.detector->head->reading()).reads();
  const bool has_all = pair_outputs(side, *model.detector, all).size() == all.size();
  const Readout readout(*model.detector, has_all ? Readout::Stage::outputs : Readout::Stage::output_boxes);
  const OutputReader reader(side, *model.detector, readout.reads());
  const ImageInput& input = model.detector->input;
  std::vector<Detections> found(images.size());
  workers.for_each("Detecting", input.batches(images), [&](std::size_t batch) {
    const std::vector<NumberedImage> loaded = input.load_batch(images, batch);
    const Outcome outcome = readout.read(reader.read(batch, loaded));
    for (std::size_t index = 0; index < loaded.size(); ++index) {
      found[batch * input.batch + index] =
          readout.detect(outcome, index, {loaded[index].width, loaded[index].height}, model.preprocess, {});
    }
  });
  return found;
}

bool reads_alike(const HeadSummary& one, const HeadSummary& other) {
  const auto reading = [](const HeadSummary& head) {
    return std::tie(head.family, head.classes, head.selection, head.anchors, head.boxes, head.normalised);
  };
  return reading(one) == reading(other);
}

/// If the two heads differ, the converted outputs are decoded with both, and agreement with the source decides.
void observe_model(Comparison& comparison, const Workers& workers, Warnings& warnings) {
  const Side& converted = comparison.converted;
  const DetectorModel& source = comparison.model();
  const std::optional<Head>& head = converted.detector->head;
  const ImageSet& images = comparison.data.images;
  const Names reads = DecodeGraph(source, source.head->reading().decode).reads();
  comparison.drop_in = converted.detector->input.size == source.input.size &&
                       pair_outputs(converted, source, reads).size() == reads.size();
  if (head) comparison.converted_found = by_own_head(converted, images, {}, workers);
  if (head && reads_alike(head->summary, source.head->summary)) return;
  if (comparison.drop_in || !head) {
    std::vector<Detections> found = by_head_of(comparison.source, converted, images, workers);
    const auto agreement_of = [&](const std::vector<Detections>& other) {
      return agreement(comparison.source_found, other).value_or(0);
    };
    comparison.drop_in = !head || agreement_of(comparison.converted_found) < agreement_of(found) + own_head_margin;
    if (comparison.drop_in) {
      comparison.converted_found = std::move(found);
      return;
    }
    warnings.push_back(
        fmt::format("{}: its outputs have the source's shapes but another meaning, so code that reads them must "
                    "change: see `detquant inspect`",
                    converted.label));
  }
  if (head->summary.classes != source.head->summary.classes)
    fail("{}: it has {} classes, but {} has {}", converted.label, head->summary.classes, comparison.source.label,
         source.head->summary.classes);
  std::ranges::copy(converted.head_warnings, std::back_inserter(warnings));
}

/// The thresholds that a pipeline must have used, so that the source is held to the same.
DetectionOptions thresholds_behind(const std::vector<Detections>& reported) {
  DetectionOptions options{.conf = 0.5F, .iou = 0.3F};
  for (const Detections& image : reported) {
    if (image.empty()) continue;
    options.conf = std::min(options.conf, image.back().score);
    const auto best = std::span(image).first(std::min<std::size_t>(image.size(), options.max_det));
    for (const Detection& one : best) {
      for (const Detection& better : best.first(&one - best.data())) {
        if (better.label == one.label)
          options.iou = std::max(options.iou, static_cast<float>(iou(one.box, better.box) + 1e-3));
      }
    }
  }
  return {std::max(DetectionOptions().conf, options.conf - 1e-4F), std::min(options.iou, 0.7F)};
}

bool has_nms(const Side& side) {
  return side.detector && side.detector->head && side.detector->head->summary.selection == "nms";
}

/// A model with an NMS inside has thresholds of its own, which are a choice and no fault. The other is held to them.
void share_thresholds(Comparison& comparison, const Workers& workers) {
  if (!comparison.source.detector || !comparison.converted.detector) return;
  if (has_nms(comparison.source) == has_nms(comparison.converted)) return;
  const bool in_source = has_nms(comparison.source);
  const Side& other = in_source ? comparison.converted : comparison.source;
  if (!other.detector->head) return;
  const DetectionOptions thresholds =
      thresholds_behind(in_source ? comparison.source_found : comparison.converted_found);
  comparison.conf = std::max(comparison.conf, thresholds.conf);
  (in_source ? comparison.converted_found : comparison.source_found) =
      by_own_head(other, comparison.data.images, thresholds, workers);
}

/// Category ids are COCO's, or the classes counted from 0 or from 1. An unknown id gets the class after the last.
std::vector<Detections> with_classes(const std::vector<Detections>& reported, const std::vector<Detections>& source,
                                     int classes) {
  std::pair<double, std::vector<Detections>> best{-1e9, {}};
  for (const int first_id : {-1, 0, 1}) {
    std::map<int, int> labels;
    for (int label = 0; label < classes; ++label)
      labels[first_id < 0 ? category_id_of(label, classes) : label + first_id] = label;
    std::vector<Detections> found = reported;
    // Judged by the classes alone, since the boxes may be wrong.
    double shared = 0;
    for (std::size_t image = 0; image < found.size(); ++image) {
      std::set<int> present;
      for (Detection& detection : found[image])
        present.insert(detection.label = labels.contains(detection.label) ? labels.at(detection.label) : classes);
      shared -= present.contains(classes) ? 10 : 0;
      for (const Detection& detection : source[image]) shared += present.erase(detection.label) * detection.score;
    }
    if (shared > best.first) best = {shared, std::move(found)};
  }
  return best.second;
}

void observe_tensors(Comparison& comparison, const Workers& workers) {
  const DetectorModel& model = comparison.model();
  const ImageSet& images = comparison.data.images;
  const Readout readout(model, Readout::Stage::outputs);
  const OutputReader source(comparison.source, model, readout.reads());
  const OutputReader converted(comparison.converted, model, readout.reads());
  comparison.drop_in = true;
  comparison.distances.resize(images.size());
  workers.for_each("Running", model.input.batches(images), [&](std::size_t batch) {
    const std::vector<NumberedImage> loaded = model.input.load_batch(images, batch);
    const double change =
        change_between(readout.read(source.read(batch, loaded)), readout.read(converted.read(batch, loaded))).value();
    std::fill_n(&comparison.distances[batch * model.input.batch], loaded.size(), change);
  });
}

}  // namespace

std::vector<std::size_t> Comparison::worst_images() const {
  std::vector<std::size_t> order(distances.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t image) { return distances[image]; });
  return order;
}

void observe_sides(Comparison& comparison, const Workers& workers, Warnings& warnings) {
  const Side& source = comparison.source;
  const Side& converted = comparison.converted;
  const ImageSet& images = comparison.data.images;
  if (converted.results) comparison.model().known_head("compare its boxes with " + converted.label);
  if (!comparison.model().head) return observe_tensors(comparison, workers);
  if (converted.results) {
    const DetectionOptions thresholds = thresholds_behind(comparison.converted_found);
    comparison.conf = std::max(comparison.conf, thresholds.conf);
    comparison.source_found = by_own_head(source, images, thresholds, workers);
    comparison.converted_found =
        with_classes(comparison.converted_found, comparison.source_found, comparison.model().classes().count);
  } else if (source.dump) {
    comparison.source_found = by_head_of(converted, source, images, workers);
    comparison.converted_found = by_own_head(converted, images, {}, workers);
  } else {
    comparison.source_found = by_own_head(source, images, {}, workers);
    if (converted.dump) comparison.converted_found = by_head_of(source, converted, images, workers);
    if (converted.detector) observe_model(comparison, workers, warnings);
    share_thresholds(comparison, workers);
  }
  for (std::size_t image = 0; image < images.size(); ++image)
    comparison.distances.push_back(
        detection_distance(comparison.source_found[image], comparison.converted_found[image]));
}

}  // namespace detquant
