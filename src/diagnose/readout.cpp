#include "diagnose/readout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "detector/postprocess/extras.hpp"
#include "detector/queries.hpp"
#include "graph/links.hpp"
#include "metrics/overlap.hpp"

namespace detquant {
namespace {

/// `other`, with each row in the place of the reference's row that it is most like. The surest choose first.
Outcome with_matched_rows(const Outcome& reference, const Outcome& other) {
  const std::size_t queries = reference.scores.shape()[1];
  const std::size_t classes = reference.scores.shape()[2];
  const auto box = [](const Outcome& one, std::size_t row) { return one.boxes.values<float>().subspan(4 * row, 4); };
  const auto scores = [&](const Outcome& one, std::size_t row) {
    return one.scores.values<float>().subspan(classes * row, classes);
  };
  Outcome matched{Tensor(DType::float32, other.boxes.shape()), Tensor(DType::float32, other.scores.shape())};
  for (std::size_t first = 0; first < queries * reference.scores.shape()[0]; first += queries) {
    std::vector<std::size_t> rows(queries);
    std::iota(rows.begin(), rows.end(), first);
    std::vector<std::size_t> free = rows;
    std::ranges::stable_sort(rows, std::greater(),
                             [&](std::size_t row) { return std::ranges::max(scores(reference, row)); });
    for (const std::size_t row : rows) {
      const auto own = box(reference, row);
      const std::size_t best = std::ranges::max_element(scores(reference, row)) - scores(reference, row).begin();
      const auto nearest = std::ranges::min_element(free, {}, [&](std::size_t rival) {
        const auto its = box(other, rival);
        return std::abs(scores(other, rival)[best] - scores(reference, row)[best]) -
               iou(Box{own[0], own[1], own[2], own[3]}, {its[0], its[1], its[2], its[3]});
      });
      std::ranges::copy(box(other, *nearest), &matched.boxes.writable<float>()[4 * row]);
      std::ranges::copy(scores(other, *nearest), &matched.scores.writable<float>()[classes * row]);
      free.erase(nearest);
    }
  }
  return matched;
}

/// One row's key points, mask or turned box, in the input's pixels. Both sides' masks are cut to the same box.
Detection detection_in(const Outcome& outcome, std::size_t row, const Box& box) {
  const ExtraReader reader(outcome.extras, outcome.input, {.size = outcome.input});
  Detection detection{.box = box, .candidate = row, .oriented = reader.oriented_box(row)};
  reader.complete(detection);
  return detection;
}

Change::Likeness likeness_of_rows(const Outcome& reference, const Outcome& other) {
  if (reference.extras.empty() || other.extras.empty()) return {};
  return [&](std::size_t row, std::size_t other_row) {
    const std::span<const float> sides = reference.boxes.values<float>().subspan(4 * row, 4);
    const auto within = [](float position, int side) { return std::fmin(std::fmax(position, 0), side); };
    const auto [width, height] = reference.input;
    const Box box{within(sides[0], width), within(sides[1], height), within(sides[2], width), within(sides[3], height)};
    return iou(box, box) > 0 ? likeness(detection_in(other, other_row, box), detection_in(reference, row, box)) : 1;
  };
}

}  // namespace

Change change_between(const Outcome& reference, const Outcome& other) {
  if (other.has_queries && other.scores.shape() == reference.scores.shape())
    return change_between(reference, with_matched_rows(reference, other));
  Change change;
  for (std::size_t index = 0; index < reference.outputs.size(); ++index)
    change.add_tensor(reference.outputs[index], other.outputs.at(index));
  if (reference.outputs.empty())
    change.add_candidates(reference.boxes, reference.scores, other.boxes, other.scores,
                          likeness_of_rows(reference, other));
  return change;
}

Readout::Readout(const DetectorModel& detector, Stage stage) : input_(detector.input.size) {
  if (!detector.head) {
    reads_ = detector.source.output_names();
    return;
  }
  const Reading& reading = stage == Stage::candidates ? detector.head->candidates : detector.head->reading();
  DecodeGraph decode(detector, stage == Stage::output_boxes ? Reading{reading.decode} : reading);
  reads_ = decode.reads();
  has_queries_ = detector.head->summary.family == "detr" || !query_choices(detector.graph).empty();
  if (const Node* product = Links(decode.graph).producer(decode.graph.outputs[1].name);
      product && product->is("Mul") && stage == Stage::candidates) {
    for (const std::string& factor : product->inputs) decode.graph.outputs.push_back({factor});
  }
  // Outcomes are kept, and each would pin a whole pool.
  postprocessor_.emplace(std::move(decode), reading.suppression, SessionOptions{.pool_memory = false});
}

Outcome Readout::read(Tensors tensors) const {
  Outcome outcome;
  if (!postprocessor_) {
    for (const std::string& name : reads_) {
      if (tensors.contains(name)) outcome.outputs.push_back(tensors.at(name));
    }
    return outcome;
  }
  const Candidates found = postprocessor_->decode(std::move(tensors));
  outcome = {.boxes = found.boxes,
             .scores = found.scores,
             .extras = found.extras,
             .input = input_,
             .has_queries = has_queries_};
  if (found.others.size() == 2) {
    std::tie(outcome.classes, outcome.objectness) = std::tie(found.others[0], found.others[1]);
    if (outcome.classes.size() < outcome.objectness.size()) std::swap(outcome.classes, outcome.objectness);
    if (outcome.classes.size() != outcome.scores.size() || 4 * outcome.objectness.size() != outcome.boxes.size())
      outcome.objectness = {};
  }
  return outcome;
}

Detections Readout::detect(const Outcome& outcome, std::size_t index, Size image, const Preprocess& preprocess,
                           const DetectionOptions& options) const {
  return postprocessor_->select(Candidates{outcome.boxes, outcome.scores, {}, outcome.extras}.of_image(index), image,
                                preprocess, options);
}

std::map<std::string, std::string> pair_by_name_or_shape(const Names& wanted, const Shapes& shapes,
                                                         const NamedTypes& offered) {
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  std::map<std::string, std::string> pairs;
  NameSet taken;
  for (const bool by_name : {true, false}) {
    for (const std::string& name : wanted) {
      const Shape shape = squeezed(shapes.at(name).shape);
      const auto found = std::ranges::find_if(offered, [&](const auto& offer) {
        const Shape other = squeezed(offer.second.shape);
        const bool fits = other == shape || (by_name && other.size() == 1 && other[0] == element_count(shape));
        return fits && !taken.contains(offer.first) && (!by_name || offer.first == name);
      });
      if (found != offered.end() && pairs.emplace(name, found->first).second) taken.insert(found->first);
    }
  }
  return pairs;
}

}  // namespace detquant
