#include "detquant/inspect.hpp"

#include "chain/cuts.hpp"
#include "chain/source.hpp"
#include "core/files.hpp"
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

}  // namespace

InspectResult inspect(const InspectOptions& options) {
  const Workers workers(options.run);
  Warnings of_reading;
  const Graph graph = read_source(options.model, {.size = options.preprocess.size}, of_reading);
  std::vector<std::filesystem::path> inputs = files_read(options.description, options.images);
  std::erase(inputs, options.description.file);  // A description may be brought up to date in its place.
  std::optional<Job> job;
  if (!options.save.empty()) {
    RunOptions run = options.run;
    run.overwrite = run.overwrite || is_same_file(options.save, options.description.file);
    check_output(options.save, yaml_extensions, job.emplace(job_on(options.model, "inspect", inputs, run)));
  }
  InspectResult result{
      .model = graph.label,
      .inputs = describe_ports(graph, graph.inputs, nullptr),
      .outputs = describe_ports(graph, graph.outputs, nullptr),
      .tail_nodes = find_anatomy(graph).tail_nodes,
      .layers = count_layers(graph),
      .parts = is_chain(options.model) ? describe_parts(read_chain(options.model.path)) : std::vector<ChainPart>{},
      .warnings = of_reading};
  warn_of_shared_scale(graph, result.warnings);
  for (const TargetSpec& target : all_targets()) {
    if (target.compiler && target.compiler->seems_meant_for(graph))
      target.compiler->warn_of_rules(graph, result.warnings);
  }
  const Engine engine = engine_for(options.model, options.run, result.warnings);
  std::optional<Detector> detector;
  try {
    detector = make_detector(graph, options.preprocess.size, options.description, result.warnings);
  } catch (const Error& error) {
    if (!only_looks(options)) throw;
    // What the file declares is worth showing even if we cannot run it.
    result.warnings.emplace_back(error.what());
    return result;
  }
  detector->engine = engine;
  if (options.cuts) {
    const auto trace = [&] { return trace_shapes(detector->source, detector->input.blank()); };
    const Cuttable model(detector->source, trace);
    result.cuts = narrow_places(model, trace_shapes(model.graph(), detector->input.blank()));
  }
  const auto& sources = supply_inputs({&*detector, 1}, options.description.inputs, options.images, options.preprocess);
  const ImageSet images = images_to_try(sources, workers, result.warnings);
  result.inputs = describe_ports(graph, graph.inputs, &detector->input);
  result.integer_layers = count_integer_layers(detector->source);
  // Here alone a guess is shown, as the start of a description.
  if (detector->head && !detector->head->summary.guess.empty() && images.empty()) result.head = detector->head->summary;
  result.preprocess = known_preprocess(*detector, options.preprocess).choice;
  const PreprocessChoice settled = settle(*detector, options.preprocess, images, workers, result.warnings);
  if (!result.head) result.preprocess = settled;
  if (detector->head) result.head = detector->head->summary;
  if (!detector->head_doubt.empty())
    result.warnings.push_back(fmt::format("{}: {}", graph.label, detector->head_doubt));
  const Preprocess& preprocess = result.preprocess->preprocess;
  if (!images.empty()) warn_of_ranges(*detector, images, preprocess, workers, result.warnings);
  if (options.code == Language::python) result.code = python_script(*detector, preprocess);
  if (!job) return result;
  std::string description = description_yaml(*result.preprocess, result.head);
  write_output(result.saved = options.save, description, *job);
  return result;
}

}  // namespace detquant
