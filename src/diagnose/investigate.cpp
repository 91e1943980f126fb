#include <fmt/format.h>
#include <algorithm>

#include "detector/anatomy.hpp"
#include "detector/queries.hpp"
#include "diagnose/boxes/from_boxes.hpp"
#include "diagnose/comparison.hpp"
#include "diagnose/inspect/saturation.hpp"
#include "diagnose/layers/common_form.hpp"
#include "diagnose/layers/localise.hpp"

namespace detquant {
namespace {

/// Each run keeps every error tensor, and every experiment repeats it.
constexpr std::size_t most_runs_studied = 4;

std::vector<StudiedRun> worst_runs(const Comparison& comparison) {
  const Side& model = comparison.model_side();
  const Side& other = &model == &comparison.source ? comparison.converted : comparison.source;
  const ImageInput& input = model.detector->input;
  std::vector<StudiedRun> runs;
  std::set<std::size_t> batches;
  for (const std::size_t image : comparison.worst_images()) {
    const std::size_t batch = image / input.batch;
    if (runs.size() == most_runs_studied || !batches.insert(batch).second) continue;
    StudiedRun& run = runs.emplace_back(StudiedRun{input.load_batch(comparison.data.images, batch)});
    run.source_inputs = input.feed(run.images, model.preprocess);
    run.converted_inputs = other.dump ? Tensors(other.dump->runs[batch].begin(), other.dump->runs[batch].end())
                                      : other.detector->input.feed(run.images, other.preprocess);
  }
  return runs;
}

std::map<std::string, std::string> float_outputs(const Comparison& comparison) {
  std::map<std::string, std::string> outputs;
  if (!comparison.drop_in) return outputs;
  for (const auto& [name, converted_name] :
       pair_outputs(comparison.converted, comparison.model(), comparison.model().source.output_names())) {
    if (comparison.model().shapes.at(name).dtype == DType::float32) outputs[converted_name] = name;
  }
  return outputs;
}

/// How many of the source's learned layers have a counterpart, at their result or soon after, and how many there are.
std::pair<std::size_t, std::size_t> layers_matched(const Study& study) {
  NameSet matched;
  for (const LayerError& layer : study.layers) matched.insert(layer.source_tensor);
  const Links& links = study.source_links;
  std::pair<std::size_t, std::size_t> counts;
  const std::function<bool(const Node&, int)> is_seen = [&](const Node& node, int reach) {
    const auto passes_on = [&](const Node* reader) {
      return !is_learned(study.source, links, *reader) && is_seen(*reader, reach - 1);
    };
    return matched.contains(node.output()) ||
           (reach > 0 && std::ranges::any_of(links.readers(node.output()), passes_on));
  };
  for (const Node& node : study.source.nodes) {
    if (!is_learned(study.source, links, node)) continue;
    counts.first += is_seen(node, 3) ? 1 : 0;
    ++counts.second;
  }
  return counts;
}

/// A dump as the source leaves only the converted model to run, so the study has the two the other way round.
void turn_round(CompareResult& result) {
  for (LayerError& layer : result.layers) std::swap(layer.source_tensor, layer.converted_tensor);
  for (Finding& finding : result.findings) {
    finding = {.cause = "unknown",
               .source_tensor = finding.converted_tensor,
               .converted_tensor = finding.source_tensor,
               .converted_node = finding.source_node,
               .message = "it gives other values than the dump has, from the dump's own inputs",
               .evidence = finding.evidence,
               .fix = "Pass the source as a model, so that causes can be tried",
               .effect = finding.effect};
  }
}

enum class Queries { shared, own };

void search_layers(const Comparison& comparison, bool damaged, Queries queries, const Workers& workers,
                   CompareResult& result) {
  const Side& converted = comparison.converted;
  const bool both_run = comparison.source.detector && converted.detector;
  Graph source = comparable(comparison.model().source);
  std::optional<Graph> other = both_run ? std::optional(comparable(converted.detector->source)) : std::nullopt;
  std::vector<StudiedRun> runs = worst_runs(comparison);
  if (other) {
    const ImageInput& input = converted.detector->input;
    if (input.size != comparison.model().input.size || input.batch != comparison.model().input.batch)
      fail("the two models take inputs of different sizes");
    rewrite_like(source, *other);
    if (queries == Queries::shared) share_queries(source, *other, runs);
  }
  Study study{comparison.model(), comparison.model_side().preprocess, std::move(source), std::move(other)};
  study.runs = std::move(runs);
  if (both_run) {
    study.engine = converted.detector->engine;
    study_model(study, float_outputs(comparison), damaged, workers);
  } else {
    study_dump(study);
  }
  const auto [matched, layers] = layers_matched(study);
  if (matched > 0) result.seen.push_back(fmt::format("{} of {} layers", matched, layers));
  if (!both_run && matched < layers)
    result.not_seen.emplace_back("the layers that the dump lacks (Polygraphy's `--trt-outputs mark all` saves them)");
  if (both_run && matched < layers)
    result.not_seen.push_back(fmt::format("the layers that have no counterpart ({})", layers - matched));

  Localised found =
      localise(study, Experiments(study, both_run ? &*converted.detector : nullptr, workers), damaged, workers);
  result.findings = std::move(found.findings);
  result.recovered = found.recovered;
  result.layers = std::move(study.layers);
  if (comparison.source.dump) turn_round(result);
  const bool saturates = std::ranges::count(result.findings, "int16_saturation", &Finding::cause) > 0;
  if (!both_run || saturates || converted.detector->engine.runtime != Runtime::ort) return;
  if (const std::size_t count = count_saturable(*study.converted)) {
    result.warnings.push_back(
        fmt::format("{}: {} of its convolutions have weights that can saturate on an x86 CPU without VNNI. It did no "
                    "clear harm here",
                    converted.label, count));
  }
}

/// Where the layers gave no cause, the boxes may.
void search_boxes(const Comparison& comparison, const Workers& workers, CompareResult& result) {
  for (Finding& finding : diagnose_boxes(comparison.model(), comparison.source.preprocess, comparison.data.images,
                                         comparison.source_found, comparison.converted_found, workers)) {
    if (std::ranges::count(result.findings, finding.cause, &Finding::cause) > 0) continue;
    const auto unknown = std::ranges::find(result.findings, "unknown", &Finding::cause);
    if (unknown == result.findings.end()) {
      if (comparison.converted.results) result.findings.push_back(std::move(finding));
      continue;
    }
    std::tie(unknown->cause, unknown->message, unknown->fix) = std::tie(finding.cause, finding.message, finding.fix);
    unknown->evidence += ". " + finding.evidence;
  }
}

Finding unexplained(const CompareResult& result) {
  Finding finding{.cause = "unknown",
                  .message = "the results differ, and no cause that we know fits",
                  .evidence = "No layer that was seen does much harm alone",
                  .fix = "Look at the layers with the largest errors of their own, and at what the runtime fuses"};
  const auto worst = std::ranges::max_element(result.layers, {}, &LayerError::own);
  if (worst != result.layers.end() && worst->own > 0)
    std::tie(finding.source_tensor, finding.converted_tensor) = std::tie(worst->source_tensor, worst->converted_tensor);
  return finding;
}

}  // namespace

void investigate(const Comparison& comparison, bool damaged, const Workers& workers, CompareResult& result) {
  const Side& converted = comparison.converted;
  if (converted.results) {
    result.seen = {"the final boxes, after your own preprocessing, decode and NMS"};
    result.not_seen = {"the network's layers and outputs"};
  } else {
    result.seen = {converted.dump ? "the outputs in the dump"
                                  : "the outputs on " + runtime_name(converted.detector->engine)};
    try {
      const CompareResult before = result;
      search_layers(comparison, damaged, Queries::shared, workers, result);
      // The fault may lie in the choice itself.
      if (damaged && result.findings.empty() && !query_choices(comparison.model().graph).empty()) {
        result = before;
        search_layers(comparison, damaged, Queries::own, workers, result);
      }
    } catch (const Error& error) {
      result.not_seen.push_back(fmt::format("the layers ({})", error.what()));
    }
    result.not_seen.emplace_back(
        "your own preprocessing, plugins, decode and NMS (pass your pipeline's COCO results for those)");
    if (damaged && result.findings.empty()) result.findings.push_back(unexplained(result));
  }
  const bool has_unknown = std::ranges::count(result.findings, "unknown", &Finding::cause) > 0;
  if ((converted.results || has_unknown) && comparison.source.detector && comparison.model().head)
    search_boxes(comparison, workers, result);
  if (damaged && result.findings.empty()) {
    result.findings.push_back(
        {.cause = "unknown",
         .message = "the boxes differ, and no cause that we know fits",
         .evidence = "No usual mistake, made with the source, gives these boxes",
         .fix = "Compare the converted model itself, or a dump of its outputs, to tell it from the code around it"});
  }
  for (Finding& finding : result.findings) {
    if (finding.cause == "unknown" && converted.dump)
      finding.fix =
          "Make sure that the dump was made from the inputs that --save-inputs writes for these images. Then dump more "
          "tensors";
  }
}

}  // namespace detquant
