#include "adapt/classes.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "adapt/rebuild.hpp"
#include "data/text.hpp"
#include "detector/anatomy.hpp"
#include "detector/description/metadata.hpp"
#include "detector/description/recorded_decode.hpp"
#include "detector/preprocess/input_data.hpp"
#include "export/integer/cut.hpp"
#include "graph/operators.hpp"
#include "graph/permute.hpp"
#include "runtime/session.hpp"

namespace detquant {
namespace {

/// Convolutions with other numbers of filters add in another order, which moves a score by less of itself.
constexpr float score_tolerance = 1e-3F;

/// Finds by experiment which entries of a tensor are the classes: it changes them, and sees which scores follow.
class ClassFinder {
 public:
  explicit ClassFinder(const Graph& decode)
      : session_(decode), scores_(decode.outputs[1].name), even_(zero_inputs(decode)) {
    for (auto& [name, tensor] : even_) std::ranges::fill(tensor.writable<float>(), 0.25F);
    undisturbed_ = session_.run(even_).at(scores_);
  }

  /// Plain if it holds no classes. Else it has a run of them for each anchor.
  Axis axis_of(const std::string& tensor, std::size_t index, const Ints& kept) const {
    const std::int64_t size = even_.at(tensor).shape()[index];
    const std::int64_t classes = undisturbed_.shape()[2];
    const std::int64_t first = first_class(tensor, index, 0);
    if (first + classes > size) return Axis::fixed(size);
    const std::int64_t second = first_class(tensor, index, first + classes);
    const std::int64_t period = second < size ? second - first : size;
    if (size % period != 0 || first + classes > period) return Axis::fixed(size);
    const Axis anchor = Axis::of(
        Axis::Kind::sum, {Axis::fixed(first), Axis::picking(classes, kept), Axis::fixed(period - first - classes)});
    return Axis::of(Axis::Kind::product, {Axis::fixed(size / period), anchor});
  }

 private:
  /// The first entry from `begin` on that sets the first class apart from the second. The axis's size if none does.
  std::int64_t first_class(const std::string& tensor, std::size_t index, std::int64_t begin) const {
    const auto ends = std::views::iota(begin + 1, even_.at(tensor).shape()[index] + 1);
    return begin + (std::ranges::partition_point(
                        ends, [&](std::int64_t end) { return !parts_classes(tensor, index, begin, end); }) -
                    ends.begin());
  }

  /// Objectness changes both by the same factor.
  bool parts_classes(const std::string& tensor, std::size_t index, std::int64_t begin, std::int64_t end) const {
    Tensors inputs = even_;
    const Shape& shape = even_.at(tensor).shape();
    const std::int64_t inner = element_count({shape.begin() + static_cast<std::ptrdiff_t>(index) + 1, shape.end()});
    Tensor& changed = inputs[tensor] = Tensor(shape, even_.at(tensor).floats());
    for (std::int64_t at = 0; float& value : changed.writable<float>()) {
      const std::int64_t entry = at++ / inner % shape[index];
      if (entry >= begin && entry < end) value = entry % 2 == 0 ? 0.5F : 0.9F;
    }
    const Tensor result = session_.run(inputs).at(scores_);
    const std::span now = result.values<float>();
    const std::span before = undisturbed_.values<float>();
    for (std::size_t at = 0; at < now.size(); at += result.shape()[2]) {
      if (std::abs(now[at] / before[at] - now[at + 1] / before[at + 1]) > score_tolerance) return true;
    }
    return false;
  }

  Session session_;
  std::string scores_;
  Tensors even_;
  Tensor undisturbed_;
};

/// A softmax needs all its inputs, so there the classes are picked after it.
std::map<std::string, std::pair<std::size_t, Axis>> class_tensors(DetectorModel& detector, const Ints& kept) {
  std::vector<End> ends = separate_ends(detector, nullptr);
  std::map<std::string, std::size_t> indices;
  for (const End& end : ends) indices[end.tensor] = end.shape.size() == 4 ? 1 : end.shape.size() - 1;
  const Anatomy anatomy = find_anatomy(detector.graph);
  for (std::size_t at = 0; at < detector.graph.nodes.size(); ++at) {
    const Node& node = detector.graph.nodes[at];
    if (anatomy.in_body[at] || !node.is("Softmax")) continue;
    ends.push_back({node.output(), detector.shapes.at(node.output()).shape});
    indices[node.output()] = node.axis(-1, ends.back().shape.size());
  }
  const ClassFinder finder(decode_from(detector.graph, ends, dense_reading(detector).decode));
  std::map<std::string, std::pair<std::size_t, Axis>> tensors;
  for (const auto& [tensor, index] : indices) {
    if (detector.shapes.at(tensor).shape[index] < detector.head->summary.classes) continue;
    if (const Axis axis = finder.axis_of(tensor, index, kept); axis.changes()) tensors[tensor] = {index, axis};
  }
  return tensors;
}

/// Every candidate's, for a grey picture.
std::vector<float> blank_scores(const DetectorModel& detector, const Ints& classes) {
  Graph graph = detector.graph;
  Builder builder(graph);
  Decoder decoder(builder);
  graph.outputs = {{builder.gather(dense_reading(detector).decode(decoder).scores, 2, classes)}};
  builder.finish();
  return Session(graph).run(detector.input.blank()).begin()->second.floats();
}

/// A class without a name goes by the number that it had.
Names names_of(const HeadSummary& head, const Ints& kept) {
  Names names;
  for (const std::int64_t index : kept) names.push_back(head.names.empty() ? std::to_string(index) : head.names[index]);
  return names;
}

/// Ultralytics reads this key as a Python literal.
void rename_for_ultralytics(Graph& graph, const Names& names) {
  if (!graph.metadata_value("names")) return;
  std::string text;
  for (std::size_t index = 0; index < names.size(); ++index)
    text += fmt::format("{}{}: {}", index > 0 ? ", " : "", index,
                        nlohmann::json(names[index]).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  graph.set_metadata("names", "{" + text + "}");
}

}  // namespace

Ints find_classes(const DetectorModel& detector, const Names& wanted) {
  const HeadSummary& head = detector.known_head("keep some of its classes").summary;
  const auto plain = [](const std::string& name) { return lower_case(trimmed(name)); };
  std::set<std::int64_t> kept;
  for (const std::string& name : wanted) {
    if (plain(name).empty()) continue;
    auto found = std::ranges::find(head.names, name);
    if (found == head.names.end()) found = std::ranges::find(head.names, plain(name), plain);
    const double index = found != head.names.end() ? static_cast<double>(found - head.names.begin())
                                                   : parse_number(plain(name)).value_or(-1);
    if (!(index >= 0 && index < head.classes) || index != std::floor(index)) {
      fail("{}: it has no class '{}'. --classes takes numbers from 0 to {}{}", detector.source.label, name,
           head.classes - 1,
           head.names.empty() ? ", or names once --names gives them" : ", or names: " + first_few(head.names));
    }
    kept.insert(static_cast<std::int64_t>(index));
  }
  if (kept.empty()) fail("--classes names no class");
  return {kept.begin(), kept.end()};
}

DetectorModel with_classes(const DetectorModel& detector, const Ints& kept, const DescriptionOptions& description) {
  const HeadSummary& head = detector.head->summary;
  if (std::ssize(kept) == head.classes) return detector;
  const std::string purpose = "be cut down to some of its classes";
  const std::string advice = "`detquant export --classes` drops the others after its last layers";
  if (std::ranges::any_of(detector.source.nodes, is_qdq) && !detector.learned.activations.empty())
    fail("{}: it cannot {}, since it is quantized already. {}", detector.source.label, purpose, advice);
  DetectorModel whole = detector;
  freeze(whole);
  Graph graph = rebuild(whole.graph,
                        {.old_inputs = whole.input.blank(), .narrowed = class_tensors(whole, kept), .purpose = purpose})
                    .graph;

  HeadDescription described = detector.head_description;
  described.family = head.family;
  if (!head.class_columns.empty())
    described.class_columns = {head.class_columns[0], head.class_columns[0] + static_cast<int>(kept.size())};
  store_description(graph, std::nullopt, described, names_of(head, kept));
  rename_for_ultralytics(graph, names_of(head, kept));
  Warnings said_already;
  DetectorModel narrowed =
      make_detector(std::move(graph), detector.input.size, {.inputs = description.inputs}, said_already);
  share_inputs(narrowed, detector.input.data);
  const auto is_same = [](float before, float now) {
    return std::abs(now - before) <= score_tolerance * before + 1e-7F;
  };
  if (!narrowed.head || narrowed.head->summary.classes != std::ssize(kept) ||
      narrowed.head->summary.family != head.family ||
      !std::ranges::equal(blank_scores(detector, kept), blank_scores(narrowed, arange(0, std::ssize(kept))), is_same))
    fail("{}: it cannot {}, since their scores would change. {}", detector.source.label, purpose, advice);
  return narrowed;
}

void decode_only_classes(DetectorModel& detector, const Ints& kept) {
  Head& head = *detector.head;
  head.candidates = dense_reading(detector);
  head.candidates.decode = [all = head.candidates.decode, kept](Decoder& decoder) {
    const Decoded decoded = all(decoder);
    return Decoded{decoded.boxes, decoder.build.gather(decoded.scores, 2, kept)};
  };
  head.summary.names = names_of(head.summary, kept);
  head.summary.names_source = "flags";
  head.summary.classes = static_cast<int>(kept.size());
  rename_for_ultralytics(detector.source, head.summary.names);
}

}  // namespace detquant
