#include "detector/detector.hpp"

#include "core/files.hpp"
#include "detector/anatomy.hpp"
#include "detector/description/class_names.hpp"
#include "detector/description/metadata.hpp"
#include "detector/description/recorded_decode.hpp"
#include "detector/preprocess/input_data.hpp"
#include "formats/dense_form.hpp"
#include "runtime/session.hpp"
#include "runtime/stages.hpp"

namespace detquant {
namespace {

/// The user's description must fit. One from the metadata need not, since the model may have been edited since.
void find_head(DetectorModel& detector, const Description& stored, const Tensors& blank_values, Warnings& warnings) {
  const auto tail = [&](const Description& description) {
    return Tail(detector.graph, detector.shapes, blank_values, detector.input, description);
  };
  const std::optional<Head> recorded = recorded_head(tail(stored), warnings);
  const auto recognise = [&](const Description& description) {
    detector.head_description = description.head;
    detector.head = recognise_head(tail(description), recorded);
  };
  const bool is_described = detector.described.head != HeadDescription{};
  try {
    recognise(is_described ? detector.described : stored);
  } catch (const Error&) {
    if (is_described || stored.head == HeadDescription{}) throw;
    recognise({});
  }
}

}  // namespace

void DetectorModel::run_on(Engine chosen) {
  engine = std::move(chosen);
  if (!sparse) return;
  Stage stage{*sparse};
  for (const Names& names : {sparse->input_names(), sparse->output_names()}) {
    for (const std::string& name : names) stage.names[name] = name;
  }
  engine.stages = std::make_shared<const std::vector<Stage>>(1, stage);
}

bool DetectorModel::is_head_open() const {
  return head &&
         (!head->summary.guess.empty() || (head_description == HeadDescription{} && !has_recorded_decode(source)));
}

void DetectorModel::set_head(Head found, HeadDescription description) {
  head = std::move(found);
  head_description = std::move(description);
  head->summary.names.clear();
  name_classes(head->summary);
}

bool DetectorModel::read_as(const HeadDescription& description) {
  std::optional<Head> found;
  try {
    found = recognise_head({graph, shapes, trace_decode(graph, input.blank()).values, input, {.head = description}});
  } catch (const Error&) {
    return false;
  }
  if (found) set_head(std::move(*found), description);
  return found.has_value();
}

ModelClasses DetectorModel::classes() const {
  if (!head) return {};
  const HeadSummary& summary = head->summary;
  if (summary.names_source == "assumed") return {summary.classes, {}, summary.names, summary.masks};
  return {summary.classes, summary.names, {}, summary.masks};
}

const Head& DetectorModel::known_head(std::string_view purpose) const {
  if (!head && !head_doubt.empty()) fail("{}: we cannot {}: {}", source.label, purpose, head_doubt);
  if (!head)
    fail("{}: its outputs are not those of a detector that we recognise, so we cannot {}", source.label, purpose);
  return *head;
}

void DetectorModel::describe_in(Graph& made, std::optional<Preprocess> preprocess, bool same_head) const {
  if (!input.takes_pixels() || (input.data && !input.data->uses_images())) preprocess.reset();
  const Names names = classes().names;
  store_description(made, preprocess);
  const bool named_already = stored_description(made).classes == names;
  // A recorded decode has what the description said built in.
  store_description(made, preprocess, same_head && !has_recorded_decode(made) ? head_description : HeadDescription{},
                    named_already ? Names{} : names);
  store_scales(made);
}

DetectorModel open_model(Graph source, std::optional<Size> size, const DescriptionOptions& options,
                         Warnings& warnings) {
  DetectorModel detector{.source = std::move(source)};
  if (!options.file.empty()) detector.described = parse_description(read_settings(options.file), options.file.string());
  detector.withheld = withhold_unrunnable(detector.source);
  if (detector.withheld) {
    warnings.push_back(fmt::format("{}: ONNX Runtime cannot run {}, so the model was run only up to it",
                                   detector.source.label, detector.withheld->cause));
  }
  detector.input =
      find_image_input(detector.source, size ? size : detector.described.preprocess.size, options.inputs, warnings);
  return detector;
}

DetectorModel make_detector(Graph source, std::optional<Size> size, const DescriptionOptions& options,
                            Warnings& warnings) {
  std::optional<Graph> dense = dense_form(source);
  const auto sparse = dense ? std::make_shared<const Graph>(std::exchange(source, std::move(*dense))) : nullptr;
  DetectorModel detector = open_model(std::move(source), size, options, warnings);
  detector.sparse = sparse;
  // The runtime checks each node as it loads a graph, so the rewrites can trust their operands.
  std::ignore = Session(detector.source, {.optimise = false});
  detector.graph = normalise(detector.source, &detector.learned);
  const Trace blank = trace_decode(detector.graph, detector.input.blank());
  detector.shapes = blank.shapes;
  const Description stored = stored_description(detector.source);
  // Without a picture, boxes would have no frame.
  if (detector.input.takes_pixels()) find_head(detector, stored, blank.values, warnings);
  detector.name_classes = [options, described = detector.described, stored, label = detector.source.label](
                              HeadSummary& head) { name_classes(head, options, described, stored, label); };
  // A trial may yet find another number of classes.
  if (detector.head && detector.head->summary.guess.empty()) detector.name_classes(detector.head->summary);
  return detector;
}

}  // namespace detquant
