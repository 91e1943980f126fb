#include <filesystem>
#include <utility>

#include "adapt/classes.hpp"
#include "adapt/resize.hpp"
#include "adapt/size_advice.hpp"
#include "chain/source.hpp"
#include "core/files.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "diagnose/inspect/ranges.hpp"
#include "formats/model_file.hpp"
#include "verbs/quantize/stages.hpp"

namespace detquant {
namespace {

/// If a shared scale destroys the source's scores, validation compares with its float-activation form instead.
Graph reference_for(const DetectorModel& detector, Warnings& warnings) {
  Warnings shared_scale;
  if (!detector.learned.weights.empty()) warn_of_shared_scale(detector.source, shared_scale);
  if (shared_scale.empty()) return detector.source;
  warnings.push_back(fmt::format(
      "{}: one shared scale destroys its scores, so the result was checked against its weights with float activations",
      detector.source.label));
  return detector.graph;
}

/// A calibration cache belongs to a float ONNX file, for a compiler that can quantize one by itself.
std::filesystem::path cache_path(const Task& task, const DetectorModel& detector, std::filesystem::path output) {
  const ModelSource& model = task.options.model;
  const bool is_float_onnx = !model.bytes && extension_of(model.path) == ".onnx" && detector.learned.weights.empty();
  const bool is_wanted = task.target.compiler && task.target.compiler->reads_cache() &&
                         task.options.precision == Precision::int8 && !output.empty();
  return is_wanted && is_float_onnx ? output.replace_extension(".cache") : std::filesystem::path();
}

}  // namespace

Source open_source(const Task& task) {
  const QuantizeOptions& options = task.options;
  Warnings& warnings = task.warnings;
  const std::filesystem::path output = output_path(options, options.model.path.stem(), is_chain(options.model));
  std::optional<ChainPackager> chain;
  if (names_chain(output)) chain.emplace(options, output, warnings);
  const std::optional<Size> size = options.preprocess.size;
  Graph graph = chain ? chain->graph() : read_source(options.model, {.size = size}, warnings);
  if (chain && !options.classes.empty())
    fail("{}: --classes needs one model as the output, not a chain", output.string());
  const bool is_adapted = (!chain && resize_if_fixed(graph, size, options.description)) || !options.classes.empty();
  DetectorModel detector = make_detector(std::move(graph), size, options.description, warnings);
  const auto& sources = supply_inputs({&detector, 1}, options.description.inputs, options.images, options.preprocess);

  QuantizeFiles files{model_beside(output),
                      options.save_plan,
                      options.report,
                      {is_adapted ? std::filesystem::path() : cache_path(task, detector, output)}};
  if (names_engine(output)) task.target.compiler->check_engine(files.companions.engine = output);
  if (chain) files.parts = chain->part_files();
  files.check(task.job);

  ImagePool pool = gather_images(options, sources, warnings);
  PreprocessChoice choice = settle(detector, options.preprocess, pool.to_try(task.workers), task.workers, warnings);
  if (!options.classes.empty())
    detector = with_classes(detector, find_classes(detector, options.classes), options.description);
  ImageRoles images = assign_images(options, std::move(pool), detector, task.workers, warnings);
  if (!size) advise_on_size(detector, choice.preprocess, images.calibration, warnings);
  Graph given = std::exchange(detector.source, reference_for(detector, warnings));
  return {std::move(chain),  std::move(given),  std::move(detector),
          std::move(choice), std::move(images), std::move(files)};
}

}  // namespace detquant
