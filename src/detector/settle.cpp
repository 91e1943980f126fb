#include "detector/settle.hpp"

#include <fmt/ranges.h>

#include "data/images/preprocess_text.hpp"
#include "detector/preprocess/conventions.hpp"
#include "detector/preprocess/input_data.hpp"
#include "detector/preprocess/input_scaling.hpp"
#include "detector/trial/choose_head.hpp"
#include "detector/trial/choose_scaling.hpp"

namespace detquant {
namespace {

/// Ends every message about a head that is in doubt.
constexpr const char* describe_advice =
    "write the head down in a file that `detquant inspect --save FILE` starts, and pass that with --describe";

void drop_head(DetectorModel& detector, bool had_images, bool failed) {
  const HeadSummary& head = detector.head->summary;
  std::string cause = fmt::format("the graph does not hold {}", head.guess);
  if (failed) {
    cause =
        "no reading of them gives boxes that follow the objects when an image is moved. A few crowded images can "
        "mislead, so try more. Else the model is damaged, which `detquant compare` shows against its source, or its "
        "head is another: then";
  } else if (had_images) {
    cause += ", and these images show too little to settle that. Give more images with its objects in them, or";
  } else {
    cause += ". Pass images to settle that (with --images, where a verb needs none), or";
  }
  detector.head_doubt =
      fmt::format("its outputs look like the head '{}', but {} {}", head.family, cause, describe_advice);
  detector.head.reset();
}

void check_flags(const PreprocessChoice& choice, const std::optional<Preprocess>& working, Warnings& warnings) {
  if (choice.source != "flags" && choice.source != "description") return;
  const auto& [mean, std] = std::tie(choice.preprocess.mean, choice.preprocess.std);
  if (std::ranges::max(std) < 1) {
    constexpr const char* in_levels =
        "--mean and --std are in units of 0..255, and these look like units of 0..1: if so, multiply both by 255";
    // A small std alone may be meant, for a model that takes 16-bit levels. With such a mean it never is.
    if (choice.source == "flags" && std::ranges::min(mean) > 0 && std::ranges::max(mean) < 1) fail("{}", in_levels);
    warnings.emplace_back(in_levels);
  } else if (working && !conventions::same_magnitude(*working, choice.preprocess)) {
    warnings.push_back(
        fmt::format("with the preprocessing from the {} the model finds nothing that holds, and with "
                    "\"{}\" it does",
                    choice.source, describe(*working)));
  }
}

PreprocessChoice without_head(const DetectorModel& detector, const PreprocessOptions& typed, bool has_images,
                              Warnings& warnings) {
  const KnownPreprocess known = known_preprocess(detector, typed);
  check_flags(known.choice, std::nullopt, warnings);
  if (has_images && known.choice.source == "family" && known.possible_scalings.size() > 1) {
    warnings.push_back(fmt::format(
        "the preprocessing cannot be tried on an unknown head, and \"{}\" is a guess: if it is wrong, so are "
        "the results. Set it with --mean, --std, --bgr and --fit",
        describe(known.choice.preprocess)));
  }
  return known.choice;
}

void adopt_head(DetectorModel& detector, const Head& head, const HeadChoice& choice, Warnings& warnings) {
  const bool is_plain =
      detector.head->summary.guess.empty() && description_of(head.summary) == description_of(detector.head->summary);
  // A head that the graph alone shows is not stored as a description, which an edit of the model would make stale.
  detector.set_head(head, is_plain ? detector.head_description : description_of(head.summary));
  detector.head->summary.guess.clear();
  if (!choice.fitted) return;
  warnings.push_back(fmt::format(
      "{}: no published anchors fit it, so they were measured on the images: {}. The ones that it was trained with "
      "give tighter boxes: {}",
      detector.source.label, head.summary.anchors, describe_advice));
}

}  // namespace

ImageSet images_to_try(const std::vector<ImageSource>& sources, const Workers& workers, Warnings& warnings) {
  return sources.empty() ? ImageSet{}
                         : draw_images(find_images(sources, {}, warnings), most_trial_images, workers, warnings);
}

bool needs_trial(const DetectorModel& detector, const PreprocessOptions& typed) {
  const InputData* data = detector.input.data.get();
  return detector.head && (!data || data->has_pictures()) &&
         (detector.is_head_open() || known_preprocess(detector, typed).choice.source == "family");
}

PreprocessChoice settle(DetectorModel& detector, const PreprocessOptions& typed, const ImageSet& images,
                        const Workers& workers, Warnings& warnings) {
  if (images.empty() || !needs_trial(detector, typed)) {
    if (detector.head && !detector.head->summary.guess.empty()) drop_head(detector, false, false);
    return without_head(detector, typed, !detector.head && !images.empty(), warnings);
  }
  Trial trial(detector, images, workers);
  const std::vector<Preprocess> scalings = scalings_to_try(known_preprocess(detector, typed));
  const HeadChoice chosen = choose_head(detector, trial, scalings);
  if (!chosen.reading) {
    drop_head(detector, true, chosen.failed);
    return without_head(detector, typed, true, warnings);
  }
  adopt_head(detector, trial.proposer.head(*chosen.reading), chosen, warnings);
  const PreprocessChoice choice =
      choose_scaling(trial, *chosen.reading, known_preprocess(detector, typed), chosen.scaling);
  detector.head->summary.confirmed = chosen.scaling && conventions::same_magnitude(*chosen.scaling, choice.preprocess);
  check_flags(choice, chosen.scaling, warnings);
  return choice;
}

bool read_like(DetectorModel& conversion, const DetectorModel& settled) {
  if (!conversion.head || !settled.head || conversion.input.size != settled.input.size) return false;
  if (description_of(conversion.head->summary) == description_of(settled.head->summary) &&
      conversion.head->summary.guess.empty())
    return true;
  if (!conversion.is_head_open() || settled.head_description == HeadDescription{}) return false;
  return conversion.read_as(settled.head_description);
}

bool is_fed_like(const DetectorModel& conversion, const PreprocessChoice& own, const DetectorModel& settled,
                 const PreprocessChoice& settled_choice) {
  // The conversion may have only inherited the source's metadata, which a trial has since overruled.
  const bool is_copied = own.preprocess == known_preprocess(settled, {}).choice.preprocess && own.source == "metadata";
  const InputScaling graph = find_input_scaling(conversion);
  return (own.source == "family" || is_copied) && (graph.possible.empty() || graph.allows(settled_choice.preprocess)) &&
         conversion.input.format.takes_bytes() == settled.input.format.takes_bytes();
}

}  // namespace detquant
