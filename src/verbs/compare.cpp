#include "verbs/compare.hpp"

#include "chain/source.hpp"
#include "core/files.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/input_data.hpp"
#include "detquant/report.hpp"
#include "diagnose/comparison.hpp"
#include "diagnose/saved_inputs.hpp"
#include "report/html.hpp"
#include "verbs/checks.hpp"

namespace detquant {
namespace {

constexpr std::size_t images_shown = 4;

std::vector<std::filesystem::path> inputs_of(const CompareOptions& options) {
  const auto others = files_read(options.description, options.images, {options.labels});
  return source_files(options.source, source_files(options.converted, others));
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
  check_output(options.report, inputs_of(options));
}

void settle_preprocess(Comparison& comparison, const CompareOptions& options, const std::vector<ImageSource>& sources,
                       const Workers& workers, CompareResult& result) {
  // From all the images, so that saving inputs and reading their dump choose alike whatever the limit.
  Warnings said_already;
  const ImageSet trial = images_to_try(sources, workers, said_already);
  result.preprocess = choose_preprocess(comparison.model(), options.preprocess, trial, workers, result.warnings);
  comparison.source.preprocess = comparison.converted.preprocess = result.preprocess->preprocess;
  if (comparison.source.detector && comparison.converted.detector)
    comparison.converted.preprocess = inherited_preprocess(*comparison.converted.detector, comparison.source, workers);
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
    result.verdict = "they could not be compared: the source detects nothing in these images";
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
  const InputData* data = comparison.source_found.empty() ? nullptr : comparison.model().input.data.get();
  if (data && !data->has_pictures()) return shown;
  for (const std::size_t index :
       comparison.source_found.empty() ? std::vector<std::size_t>{} : comparison.worst_images()) {
    if (shown.size() == images_shown) break;
    const ImageRef& image = comparison.data.images[index];
    const auto* file = std::get_if<std::filesystem::path>(&image);
    shown.push_back({file ? file->filename().string() : fmt::format("image {}", index + 1), load_image(image),
                     comparison.source_found[index], comparison.converted_found[index]});
  }
  return shown;
}

/// What `quantize` checked on, for a model whose samples are more than pictures.
struct ChosenSamples {
  std::shared_ptr<const InputData> data;
  ImageSet images;
};

void compare_with_model(Comparison& comparison, const CompareOptions& options, const ChosenSamples& chosen,
                        CompareResult& result) {
  const Workers workers(options.run);
  Detector& model = comparison.source.detector ? *comparison.source.detector : *comparison.converted.detector;
  if (chosen.data) share_inputs(model, chosen.data);
  const auto& sources =
      chosen.data ? chosen.data->images()
                  : supply_inputs({&model, 1}, options.description.inputs, options.images, options.preprocess);
  if (comparison.converted.detector) share_inputs(*comparison.converted.detector, model.input.data, !sources.empty());
  if (model.head) result.head = model.head->summary;
  comparison.data.images = chosen.images;
  if (!chosen.data) choose_images(comparison, options, sources, workers, result.warnings);
  settle_preprocess(comparison, options, sources, workers, result);
  result.images = comparison.data.images.size();
  result.passed = result.converted.empty();
  if (!result.converted.empty()) {
    observe_sides(comparison, workers, result.warnings);
    const std::string damage = judge(comparison, workers, result);
    investigate(comparison, !damage.empty(), workers, result);
    give_verdict(damage, result);
  }
  if (!options.save_inputs.empty())
    result.saved_inputs = save_inputs(model, result.preprocess->preprocess, comparison.data.images, options.save_inputs,
                                      inputs_of(options));
}

CompareResult compare_under(const std::string& preface, const CompareOptions& options,
                            const ChosenSamples& chosen = {}) {
  check_comparison(options);
  CompareResult result{.conf = options.conf, .report = options.report};
  Comparison comparison{.source = open_source(options, result.warnings), .conf = options.conf};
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
  if (!options.report.empty()) write_file(options.report, to_html(result, images_to_show(comparison), preface));
  return result;
}

}  // namespace

CompareResult compare(const CompareOptions& options) {
  if (options.source.weights.empty() || !options.converted.weights.empty()) return compare_under("", options);
  std::vector<ModelSource> sides{options.source, options.converted};
  sides[0].weights.clear();
  share_weights(sides, options.source.weights);
  CompareOptions shared = options;
  std::tie(shared.source, shared.converted) = std::tie(sides[0], sides[1]);
  return compare_under("", shared);
}

void write_quantize_report(const QuantizeOptions& options, const QuantizeResult& result, const ImageSet& images,
                           const std::shared_ptr<const InputData>& data) {
  const Preprocess& used = result.preprocess.preprocess;
  CompareOptions page{.source = options.model,
                      .converted = {result.output, result.parts.empty() ? std::optional(result.model) : std::nullopt},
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
  if (options.target == Target::openvino && !page.run.runtime) page.run.runtime = Runtime::openvino;
  for (const ImageRef& image : data ? ImageSet{} : images) {
    const auto* file = std::get_if<std::filesystem::path>(&image);
    page.images.push_back(file ? ImageSource(*file) : load_image(image));
  }
  compare_under(to_text(result), page, {data, data ? images : ImageSet{}});
}

}  // namespace detquant
