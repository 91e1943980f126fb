#include "verbs/compare.hpp"

#include "chain/source.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/settle.hpp"
#include "detquant/report.hpp"
#include "diagnose/boxes/label_mistakes.hpp"
#include "diagnose/comparison.hpp"
#include "diagnose/saved_inputs.hpp"
#include "metrics/agreement.hpp"
#include "report/html.hpp"
#include "targets/choose.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

constexpr std::size_t images_shown = 4;  ///< Each is embedded in the page.

Job job_of(const CompareOptions& options) {
  const auto others = files_read(options.description, options.images, {options.labels});
  return job_on(options.source, "compare", source_files(options.converted, others), options.run);
}

bool has_converted(const CompareOptions& options) { return options.converted.bytes || !options.converted.path.empty(); }

void check_comparison(const CompareOptions& options) {
  if (options.as_precision == Precision::int8) fail("--as predicts only fp16; for int8, run `detquant quantize`");
  if (options.as_precision && has_converted(options))
    fail("--as takes the place of the converted model, so give only one");
  if (!options.as_precision && !has_converted(options)) {
    if (options.save_inputs.empty()) fail("compare needs a converted model, --as fp16 or --save-inputs");
    if (!options.report.empty()) fail("--report needs something to compare the source with");
  }
  if (options.as_precision && options.run.runtime.value_or(Runtime::ort) != Runtime::ort)
    fail("--as fp16 runs on ONNX Runtime");
  if (options.limit == 0U) fail("--limit must be 1 or more");
  if (!(options.conf > 0 && options.conf < 1)) fail("--conf must be between 0 and 1");
}

void settle_sides(Comparison& comparison, const CompareOptions& options, const std::vector<ImageSource>& sources,
                  const Workers& workers, CompareResult& result) {
  // From all the images, so that saving inputs and reading their dump choose alike whatever the limit.
  Warnings said_already;
  const ImageSet trial = images_to_try(sources, workers, said_already);
  DetectorModel& model = comparison.model();
  result.preprocess = settle(model, options.preprocess, trial, workers, result.warnings);
  if (model.head) result.head = model.head->summary;
  if (!model.head_doubt.empty()) result.warnings.push_back(fmt::format("{}: {}", model.source.label, model.head_doubt));
  comparison.source.preprocess = comparison.converted.preprocess = result.preprocess->preprocess;
  if (!comparison.source.detector || !comparison.converted.detector) return;
  DetectorModel& converted = *comparison.converted.detector;
  if (!read_like(converted, model) && converted.head && !converted.head->summary.guess.empty()) converted.head.reset();
  comparison.converted.preprocess = inherited_preprocess(converted, comparison.source);
}

void give_verdict(const std::string& damage, CompareResult& result) {
  const bool is_blind = result.head && !result.agreement;
  result.passed = damage.empty() && result.findings.empty() && !is_blind;
  if (!damage.empty()) {
    result.verdict = "they differ: " + damage;
  } else if (!result.findings.empty()) {
    result.verdict = result.head ? "they differ: most detections survive on these images, but there is a fault"
                                 : "they differ: there is a fault";
  } else if (is_blind) {
    result.verdict = fmt::format(
        "they could not be compared: the source detects nothing in these images with a score of {:g} or more",
        least_confident);
  } else {
    const bool is_exact = !result.layers.empty() && std::ranges::all_of(result.layers, [](const LayerError& layer) {
      return layer.total < 1e-4;
    });
    result.verdict = is_exact ? "they agree, in every tensor that was seen"
                              : "they agree: what differs is rounding noise, not a fault";
  }
}

std::vector<ShownImage> images_to_show(const Comparison& comparison) {
  std::vector<ShownImage> shown;
  if (comparison.source_found.empty()) return shown;
  const InputData* data = comparison.model().input.data.get();
  if (data && !data->has_pictures()) return shown;
  for (const std::size_t index : comparison.worst_images()) {
    if (shown.size() == images_shown) break;
    const ImageRef& image = comparison.data.images[index];
    const auto* file = std::get_if<std::filesystem::path>(&image);
    shown.push_back({file ? file->filename().string() : fmt::format("image {}", index + 1), load_image(image),
                     comparison.source_found[index], comparison.converted_found[index]});
  }
  return shown;
}

/// What `quantize` validated on, for a model whose samples are more than pictures.
struct ChosenSamples {
  std::shared_ptr<const InputData> data;
  ImageSet images;
};

void compare_with_model(Comparison& comparison, const CompareOptions& options, const ChosenSamples& chosen,
                        CompareResult& result) {
  const Workers workers(options.run);
  DetectorModel& model = comparison.model();
  if (chosen.data) share_inputs(model, chosen.data);
  const auto& sources =
      chosen.data ? chosen.data->images()
                  : supply_inputs({&model, 1}, options.description.inputs, options.images, options.preprocess);
  if (comparison.converted.detector) share_inputs(*comparison.converted.detector, model.input.data, !sources.empty());
  settle_sides(comparison, options, sources, workers, result);
  comparison.data.images = chosen.images;
  if (!chosen.data) choose_images(comparison, options, sources, workers, result.warnings);
  result.images = comparison.data.images.size();
  result.passed = result.converted.empty();
  if (!result.converted.empty()) {
    observe_sides(comparison, workers, result.warnings);
    if (!comparison.data.ground_truths.empty())
      check_labels_belong(labels_for(sources, options.labels), comparison.data, comparison.source_found, model);
    const std::string damage = judge(comparison, workers, result);
    investigate(comparison, !damage.empty(), workers, result);
    give_verdict(damage, result);
  }
}

/// `comparison` is left as the result's report needs it.
CompareResult compare_into(Comparison& comparison, const CompareOptions& options, const ChosenSamples& chosen = {}) {
  CompareResult result{.conf = options.conf, .report = options.report};
  comparison = {.source = open_source(options, result.warnings), .conf = options.conf};
  if (!comparison.source.detector && !has_converted(options))
    fail("{}: --as and --save-inputs need a model, not a dump", comparison.source.label);
  if (options.as_precision || has_converted(options)) comparison.converted = open_converted(options, comparison.source);
  std::tie(result.source, result.converted) = std::tie(comparison.source.label, comparison.converted.label);
  if (comparison.source.detector || comparison.converted.detector) {
    compare_with_model(comparison, options, chosen, result);
  } else {
    if (comparison.converted.results || !options.save_inputs.empty())
      fail("{}: for this, the source must be a model, not a dump", result.source);
    compare_dumps(*comparison.source.dump, *comparison.converted.dump, result);
    give_verdict("", result);
  }
  return result;
}

CompareResult compare_and_write(const CompareOptions& options) {
  check_comparison(options);
  std::optional<Job> job;
  if (!options.report.empty() || !options.save_inputs.empty())
    check_output(options.report, page_extensions, job.emplace(job_of(options)));
  Comparison comparison;
  CompareResult result = compare_into(comparison, options);
  Draft draft;
  if (!options.save_inputs.empty()) {
    result.saved_inputs = save_inputs(comparison.model(), result.preprocess->preprocess, comparison.data.images,
                                      options.save_inputs, *job, draft);
  }
  if (!options.report.empty())
    draft.write(options.report, stamped(to_html(result, images_to_show(comparison), nullptr), job->stamp));
  draft.commit();
  return result;
}

}  // namespace

CompareResult compare(const CompareOptions& options) {
  if (options.source.weights.empty() || !options.converted.weights.empty()) return compare_and_write(options);
  std::vector<ModelSource> sides{options.source, options.converted};
  sides[0].weights.clear();
  share_weights(sides, options.source.weights);
  CompareOptions shared = options;
  std::tie(shared.source, shared.converted) = std::tie(sides[0], sides[1]);
  return compare_and_write(shared);
}

std::string quantize_report(const QuantizeOptions& options, const QuantizeResult& result, const ModelSource& written,
                            const ImageSet& images, const std::shared_ptr<const InputData>& data) {
  const Preprocess& used = result.preprocess.preprocess;
  CompareOptions page{.source = options.model,
                      .converted = written,
                      .limit = images.size(),
                      .conf = options.conf,
                      .report = options.report,
                      .description = options.description,
                      .preprocess = {{used.mean.begin(), used.mean.end()},
                                     {used.std.begin(), used.std.end()},
                                     used.bgr,
                                     used.fit,
                                     used.size},
                      .run = options.run};
  // A TFLite file finds its runtime by itself, and its source may be one that only ONNX Runtime can run.
  if (!target_for(options).writes_tflite) page.run.runtime = engine_for(options).runtime;
  for (const ImageRef& image : data ? ImageSet{} : images) {
    const auto* file = std::get_if<std::filesystem::path>(&image);
    page.images.push_back(file ? ImageSource(*file) : load_image(image));
  }
  Comparison comparison;
  CompareResult compared = compare_into(comparison, page, {data, data ? images : ImageSet{}});
  if (!result.output.empty()) compared.converted = result.output.string();
  // The page must not give other figures than the summary that it holds.
  if (result.head) compared.agreement = result.agreement;
  if (compared.changes) {
    std::tie(compared.changes->reference, compared.changes->missed, compared.changes->extra) =
        std::tie(result.changes.reference, result.changes.missed, result.changes.extra);
  }
  return to_html(compared, images_to_show(comparison), &result);
}

}  // namespace detquant
