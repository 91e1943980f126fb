#include <filesystem>

#include "chain/source.hpp"
#include "core/files.hpp"
#include "data/video/sample_frames.hpp"
#include "formats/model_file.hpp"
#include "formats/onnx/onnx.hpp"
#include "verbs/checks.hpp"
#include "verbs/compare.hpp"
#include "verbs/quantize/stages.hpp"
#include "verbs/slice.hpp"

namespace detquant {
namespace {

/// A simulator takes seconds for each.
constexpr std::size_t compiled_batches = 2;

/// What the target's own compiler makes of the model, if it has one.
Compiled compile(const Task& task, const Source& source, const Package& package, std::vector<ModelFile> models) {
  if (!task.target.compiler) return {};
  const ImageInput& input = (package.detector ? *package.detector : source.detector).input;
  const ImageSet& images = source.images.validation;
  // After a selection, the rows of two runs are in different orders.
  const std::optional<Head>& head = source.detector.head;
  const bool selects = task.options.nms.value_or(Nms::none) != Nms::none ||
                       (head && head->summary.selection != "none" && package.decode != DecodeForm::cut);
  for (std::size_t batch = 0; !package.chain && !selects && batch < std::min(compiled_batches, input.batches(images));
       ++batch)
    models[0].photos.push_back(input.feed(input.load_batch(images, batch), source.preprocess()));
  task.workers.report("Compiling", 0, 1);
  Compiled compiled = task.target.compiler->compile(models, source.files.companions);
  task.workers.report("Compiling", 1, 1);
  return compiled;
}

/// Says in the result what the compiler found, and how to build the files under their final names.
void describe_build(const Task& task, const Source& source, const std::vector<ModelFile>& models, Compiled compiled,
                    QuantizeResult& result) {
  if (!task.target.compiler) return;
  const ModelFile float_model{source.detector.source, source.detector.input.blank(), task.options.model.path};
  task.target.compiler->describe(models, float_model, source.files.companions, compiled);
  result.tensorrt = compiled.tensorrt;
  result.qnn = compiled.qnn;
  if (!compiled.engine.empty()) result.output = source.files.companions.engine;
}

void write_files(const Task& task, const Source& source, const Candidate& candidate, const Package& package,
                 const std::string& engine, QuantizeResult& result) {
  const QuantizeFiles& files = source.files;
  const std::string companion =
      files.companions.cache.empty() ? engine : task.target.compiler->cache(source.given, candidate.clipping);
  Draft draft;
  const ModelSource written = files.write(package, to_yaml(candidate.plan), companion, task.job, draft, result);
  if (!files.report.empty()) {
    QuantizeOptions options = task.options;
    if (!options.classes.empty()) {
      options.model = {"the source, with those classes alone", write_onnx(source.given)};
      options.description = {.inputs = options.description.inputs};
    }
    const std::string page =
        quantize_report(options, result, written, source.images.validation, source.detector.input.data);
    draft.write(files.report, stamped(page, task.job.stamp));
  }
  draft.commit();
}

QuantizeResult quantize_whole(const QuantizeOptions& options, const Job& job, Warnings warnings) {
  const Workers workers(options.run);
  const Task task{options, job, workers, warnings};
  Source source = open_source(task);
  const Packager packager(options, source.detector, source.chain ? &*source.chain : nullptr, warnings);
  const Validator validator(source.detector, source.images.validation, source.preprocess(), options.conf, task.engine,
                            workers);

  Quantized quantized = quantize_source(task, source, packager.decode(), validator);
  Attempt& attempt = quantized.attempt;
  const Package package =
      packager.finish(attempt.candidate.graph, source.images.calibration, source.preprocess(), workers, warnings);
  if (options.keep_decode) quantized.agreement_if_cut = attempt.validation.agreement;
  if (package.detector) attempt.validation = validator.run(*package.detector, attempt.validation);

  QuantizeResult result = evaluate(task, source, quantized, package);
  const Compiled compiled = compile(task, source, package, packager.model_files(package, source.files.model));
  result.verdict = verdict_on(attempt, validator, options, compiled.refusal, result);
  result.passed = result.verdict.empty();
  if (would_replace_sound_model(source.files.model, result.passed)) source.files.set_aside(job, result);
  describe_build(task, source, packager.model_files(package, source.files.model), compiled, result);
  write_files(task, source, attempt.candidate, package, compiled.engine, result);
  if (!quantized.progress_file.empty()) std::filesystem::remove(quantized.progress_file);
  return result;
}

}  // namespace

QuantizeResult quantize(const QuantizeOptions& options) {
  check_quantize_options(options);
  if (const std::optional<LiveSource> live = live_source_among(options.images)) {
    // A model that cannot be read should not cost a recording first.
    Warnings said_later;
    read_source(options.model, {.size = options.preprocess.size}, said_later);
    const ScratchFolder frames;
    record_frames(*live, options.limit, frames.path(), Workers(options.run));
    QuantizeOptions recorded = options;
    recorded.images = {frames.path()};
    return quantize(recorded);
  }
  const std::vector<std::filesystem::path> others = files_read({}, options.val, {options.plan, options.labels});
  const Job job =
      job_on(options.model, "quantize", files_read(options.description, options.images, others), options.run);
  if (options.from.empty() && options.to.empty()) return quantize_whole(options, job, {});

  const std::filesystem::path output = output_path(options, options.model.path.stem() += ".slice", false);
  QuantizeFiles{model_beside(output), options.save_plan, options.report}.check(job);
  const ScratchFolder features;
  Warnings warnings;
  QuantizeOptions of_part = options_for_part(options, features.path(), warnings);
  of_part.output = output;
  return quantize_whole(of_part, job, warnings);
}

}  // namespace detquant
