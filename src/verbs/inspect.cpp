#include "detquant/inspect.hpp"

#include "adapt/resize.hpp"
#include "chain/cuts.hpp"
#include "chain/source.hpp"
#include "detector/anatomy.hpp"
#include "detector/load.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/preprocess/known_preprocess.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/layers.hpp"
#include "diagnose/inspect/ports.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "export/script/script.hpp"
#include "runtime/trace.hpp"
#include "targets/target.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

/// Anything asked for beyond a look at the file needs a model that runs.
bool only_looks(const InspectOptions& options) {
  const DescriptionOptions& said = options.description;
  return options.save.empty() && !options.cuts && options.code == Language::none && said.file.empty() &&
         said.names.empty() && said.names_file.empty() && said.inputs.empty();
}

/// Absent if nothing is to be saved.
std::optional<Job> saving_job(const InspectOptions& options) {
  if (options.save.empty()) return std::nullopt;
  std::vector<std::filesystem::path> inputs = files_read(options.description, options.images);
  std::erase(inputs, options.description.file);  // A description may be brought up to date in its place.
  RunOptions run = options.run;
  run.overwrite = run.overwrite || is_same_file(options.save, options.description.file);
  Job job = job_on(options.model, "inspect", inputs, run);
  check_output(options.save, yaml_extensions, job);
  return job;
}

/// What the file shows without being run.
void describe_file(const Graph& graph, const ModelSource& model, InspectResult& result) {
  result.model = graph.label;
  result.inputs = describe_ports(graph, graph.inputs, nullptr);
  result.outputs = describe_ports(graph, graph.outputs, nullptr);
  result.tail_nodes = find_anatomy(graph).tail_nodes;
  result.layers = count_layers(graph);
  if (is_chain(model)) result.parts = describe_parts(read_chain(model.path));
  warn_of_shared_scale(graph, result.warnings);
  const auto target = std::ranges::find_if(
      all_targets(), [&](const TargetSpec& one) { return one.compiler && one.compiler->seems_meant_for(graph); });
  if (target != all_targets().end()) target->compiler->warn_of_rules(graph, result.warnings);
}

std::vector<Cut> cuts_of(const DetectorModel& detector) {
  const Cuttable model(detector.source, [&] { return trace_shapes(detector.source, detector.input.blank()); });
  return narrow_places(model, trace_shapes(model.graph(), detector.input.blank()));
}

/// The head and the preprocessing, as the images settle them.
void describe_detector(DetectorModel& detector, const PreprocessOptions& flags, const ImageSet& images,
                       const Workers& workers, InspectResult& result) {
  // Here alone a guess is shown, as the start of a description.
  if (detector.head && !detector.head->summary.guess.empty() && images.empty()) result.head = detector.head->summary;
  result.preprocess = known_preprocess(detector, flags).choice;
  const PreprocessChoice settled = settle(detector, flags, images, workers, result.warnings);
  if (!result.head) result.preprocess = settled;
  if (detector.head) result.head = detector.head->summary;
  if (!detector.head_doubt.empty()) result.warnings.push_back(fmt::format("{}: {}", result.model, detector.head_doubt));
}

}  // namespace

InspectResult inspect(const InspectOptions& options) {
  const Workers workers(options.run);
  InspectResult result;
  Graph graph = read_source(options.model, {.size = options.preprocess.size}, result.warnings);
  const bool is_resized = resize_if_fixed(graph, options.preprocess.size, options.description);
  const std::optional<Job> job = saving_job(options);
  describe_file(graph, options.model, result);
  const Engine engine = engine_for(options.model, options.run, result.warnings);
  std::optional<DetectorModel> detector;
  try {
    detector = make_detector(graph, options.preprocess.size, options.description, result.warnings);
  } catch (const Error& error) {
    if (!only_looks(options)) throw;
    // What the file declares is worth showing even if we cannot run it.
    result.warnings.emplace_back(error.what());
    return result;
  }
  detector->run_on(is_resized ? engine.for_other_graph() : engine);
  if (options.cuts) result.cuts = cuts_of(*detector);
  const auto& sources = supply_inputs({&*detector, 1}, options.description.inputs, options.images, options.preprocess);
  const ImageSet images = images_to_try(sources, workers, result.warnings);
  result.inputs = describe_ports(graph, graph.inputs, &detector->input);
  result.integer_layers = count_integer_layers(detector->source);
  describe_detector(*detector, options.preprocess, images, workers, result);
  const Preprocess& preprocess = result.preprocess->preprocess;
  if (!images.empty()) warn_of_ranges(*detector, images, preprocess, workers, result.warnings);
  if (options.code == Language::python) result.code = python_script(*detector, preprocess);
  if (!job) return result;
  std::string description = description_yaml(*result.preprocess, result.head);
  write_output(result.saved = options.save, description, *job);
  return result;
}

}  // namespace detquant
