#include "detector/preprocess/known_preprocess.hpp"

#include <cmath>

#include "detector/description/metadata.hpp"
#include "detector/preprocess/conventions.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/preprocess/input_scaling.hpp"

namespace detquant {
namespace {

std::array<float, 3> for_each_channel(const std::vector<float>& values, const char* flag) {
  if (values.size() != 1 && values.size() != 3) fail("{} takes one value or three, not {}", flag, values.size());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail("{} takes finite numbers", flag);
  return {values[0], values[1 % values.size()], values[2 % values.size()]};
}

bool gives_scaling(const PreprocessOptions& flags) { return !flags.mean.empty() || !flags.std.empty(); }

/// If the flags give only a mean or only a std, the other comes from `base` if that `is_known` or agrees with the
/// flags. Otherwise it is 0 or 1.
Preprocess with_flags(const Preprocess& base, bool is_known, const PreprocessOptions& flags) {
  const Preprocess before = conventions::arranged(base, flags.bgr.value_or(base.bgr), flags.fit.value_or(base.fit));
  Preprocess result = before;
  if (!flags.mean.empty()) result.mean = for_each_channel(flags.mean, "--mean");
  if (!flags.std.empty()) result.std = for_each_channel(flags.std, "--std");
  if (std::ranges::min(result.std) <= 0) fail("--std must be above 0");
  if (is_known || result == before) return result;
  if (flags.mean.empty()) result.mean = {0, 0, 0};
  if (flags.std.empty()) result.std = {1, 1, 1};
  return result;
}

PreprocessOptions overruled(PreprocessOptions base, PreprocessOptions flags) {
  if (flags.bgr && base.bgr && flags.bgr != base.bgr) {
    std::ranges::reverse(base.mean);
    std::ranges::reverse(base.std);
  }
  if (flags.mean.empty()) flags.mean = base.mean;
  if (flags.std.empty()) flags.std = base.std;
  if (!flags.bgr) flags.bgr = base.bgr;
  if (!flags.fit) flags.fit = base.fit;
  return flags;
}

/// From the metadata or the family, and then as the graph demands.
PreprocessChoice without_flags(const DetectorModel& detector, const InputScaling& graph) {
  PreprocessChoice choice{detector.head ? detector.head->convention : conventions::unit, "family", false,
                          detector.head ? "usual for this family; not tried" : "a guess; not tried"};
  const PreprocessOptions own = stored_description(detector.source).preprocess;
  const bool is_ours = gives_scaling(own);
  if (is_ours || is_ultralytics_export(detector.source)) {
    const bool stretches = detector.head && detector.head->summary.family == "detr";
    const Preprocess theirs =
        conventions::arranged(conventions::unit, false, stretches ? Fit::stretch : Fit::letterbox);
    choice = {is_ours ? with_flags(choice.preprocess, false, own) : theirs, "metadata", false,
              "from the model's metadata"};
  }
  Preprocess& preprocess = choice.preprocess;
  const Preprocess stated = preprocess;
  if (graph.swaps_channels && !is_ours) preprocess = conventions::arranged(preprocess, !preprocess.bgr, preprocess.fit);
  if (!graph.possible.empty() && !graph.allows(preprocess))
    preprocess = conventions::arranged(graph.possible.front(), preprocess.bgr, preprocess.fit);
  if (choice.source == "metadata" && preprocess != stated)
    std::tie(choice.source, choice.evidence) = std::pair("graph", "from the graph, which overrules its metadata");
  preprocess.size = detector.input.size;
  return choice;
}

KnownPreprocess known_for_images(const DetectorModel& detector, const PreprocessOptions& typed) {
  const InputScaling graph = find_input_scaling(detector);
  const PreprocessChoice base = without_flags(detector, graph);
  const bool is_stated = base.source != "family";
  const PreprocessOptions flags = overruled(detector.described.preprocess, typed);
  KnownPreprocess known{base, graph.possible, !is_stated && !flags.bgr && detector.input.format.channels == 3,
                        !is_stated && !flags.fit};
  if (graph.possible.empty()) known.possible_scalings.assign(conventions::usual.begin(), conventions::usual.end());
  known.choice.preprocess = with_flags(base.preprocess, is_stated || graph.possible.size() == 1, flags);
  if (gives_scaling(flags) || (is_stated && (flags.bgr || flags.fit))) {
    const bool is_typed = gives_scaling(typed) || typed.bgr || typed.fit;
    known.choice.source = is_typed ? "flags" : "description";
    known.choice.evidence = "from the " + known.choice.source;
  }
  return known;
}

}  // namespace

KnownPreprocess known_preprocess(const DetectorModel& detector, const PreprocessOptions& typed) {
  const InputData* data = detector.input.data.get();
  if (!detector.input.takes_pixels() || (data && !data->uses_images()))
    return {{{.std = {1, 1, 1}, .fit = Fit::stretch, .size = detector.input.size}, "none", false, "fed with arrays"}};
  const Feed* own = data ? data->feed("") : nullptr;
  return known_for_images(detector, !own || own->images().empty() ? typed : overruled(typed, own->scaling()));
}

}  // namespace detquant
