#include <filesystem>

#include "chain/source.hpp"
#include "core/files.hpp"
#include "verbs/checks.hpp"
#include "verbs/compare.hpp"
#include "verbs/quantize/stages.hpp"
#include "verbs/slice.hpp"

namespace detquant {
namespace {

/// Says in the result how the target's compiler builds the files, if it has one. Returns why it may refuse them.
std::string describe_build(const Task& task, const Source& source, const std::vector<ModelFile>& models,
                           QuantizeResult& result) {
  if (!task.target.compiler) return {};
  const ModelFile float_model{source.detector.source, source.detector.input.blank(), task.options.model.path};
  return task.target.compiler->describe(models, float_model, source.files.cache, result);
}

void write_files(const Task& task, const Source& source, const Candidate& candidate, const Package& package,
                 QuantizeResult& result) {
  const QuantizeFiles& files = source.files;
  const std::string cache = files.cache.empty() ? "" : task.target.compiler->cache(source.given, candidate.clipping);
  Draft draft;
  const ModelSource written = files.write(package, to_yaml(candidate.plan), cache, task.job, draft, result);
  if (!files.report.empty()) {
    const std::string page =
        quantize_report(task.options, result, written, source.images.validation, source.detector.input.data);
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
  const std::string refusal = describe_build(task, source, packager.model_files(package, source.files.model), result);
  result.verdict = verdict_on(attempt, validator, options, refusal, result);
  result.passed = result.verdict.empty();
  if (would_replace_sound_model(source.files.model, result.passed)) {
    source.files.set_aside(job, result);
    describe_build(task, source, packager.model_files(package, source.files.model), result);
  }
  write_files(task, source, attempt.candidate, package, result);
  return result;
}

}  // namespace

QuantizeResult quantize(const QuantizeOptions& options) {
  check_quantize_options(options);
  const std::vector<std::filesystem::path> others = files_read({}, options.val, {options.plan, options.labels});
  const Job job =
      job_on(options.model, "quantize", files_read(options.description, options.images, others), options.run);
  if (options.from.empty() && options.to.empty()) return quantize_whole(options, job, {});

  const std::filesystem::path output = output_path(options, options.model.path.stem() += ".slice", false);
  QuantizeFiles{output, options.save_plan, options.report}.check(job);
  const ScratchFolder features;
  Warnings warnings;
  QuantizeOptions of_part = options_for_part(options, features.path(), warnings);
  of_part.output = output;
  return quantize_whole(of_part, job, warnings);
}

}  // namespace detquant
