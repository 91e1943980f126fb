#include "detector/choose_preprocess.hpp"

#include <cmath>

#include "data/preprocess_text.hpp"
#include "detector/conventions.hpp"
#include "detector/input_data.hpp"
#include "detector/metadata.hpp"
#include "detector/trial.hpp"

namespace detquant {
namespace {

std::array<float, 3> for_each_channel(const std::vector<float>& values, const char* flag) {
  if (values.size() != 1 && values.size() != 3) fail("{} takes one value or three, not {}", flag, values.size());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail("{} takes finite numbers", flag);
  return {values[0], values[1 % values.size()], values[2 % values.size()]};
}

bool gives_scaling(const PreprocessOptions& flags) { return !flags.mean.empty() || !flags.std.empty(); }

Preprocess with_flags(const Preprocess& base, const PreprocessOptions& flags, Size size) {
  Preprocess result = conventions::arranged(base, flags.bgr.value_or(base.bgr), flags.fit.value_or(base.fit));
  result.size = size;
  if (gives_scaling(flags)) {
    result.mean = for_each_channel(flags.mean.empty() ? std::vector{0.F} : flags.mean, "--mean");
    result.std = for_each_channel(flags.std.empty() ? std::vector{1.F} : flags.std, "--std");
    if (std::ranges::min(result.std) <= 0) fail("--std must be above 0");
  }
  return result;
}

/// The mean and the std belong together, so they come from one of the two.
PreprocessOptions overruled(const PreprocessOptions& base, PreprocessOptions flags) {
  if (!gives_scaling(flags)) {
    std::tie(flags.mean, flags.std) = std::tie(base.mean, base.std);
    if (flags.bgr && base.bgr && flags.bgr != base.bgr) {
      std::ranges::reverse(flags.mean);
      std::ranges::reverse(flags.std);
    }
  }
  if (!flags.bgr) flags.bgr = base.bgr;
  if (!flags.fit) flags.fit = base.fit;
  return flags;
}

void warn_of_unit_flags(const Preprocess& preprocess, Warnings& warnings) {
  if (std::ranges::max(preprocess.std) >= 1) return;
  warnings.emplace_back(
      "--mean and --std are in units of 0..255, and these look like units of 0..1: if so, multiply both by 255");
}

/// First the scaling, then the channel order, which matters far less and would double the candidates.
PreprocessChoice try_conventions(const Detector& detector, const Preprocess& favourite, bool scaling_open,
                                 bool order_open, const ImageSet& images, const Workers& workers) {
  Trial trial(detector, images, workers);
  Trial::Outcome outcome{favourite};
  if (scaling_open) {
    std::vector<Preprocess> candidates{favourite};
    for (Preprocess scaling :
         {conventions::unit, conventions::bytes, conventions::imagenet, conventions::signed_unit}) {
      scaling.size = favourite.size;
      scaling = conventions::arranged(scaling, favourite.bgr, favourite.fit);
      if (scaling != favourite) candidates.push_back(scaling);
    }
    outcome = trial.hold(candidates);
  }
  if (order_open) {
    const Preprocess swapped = conventions::arranged(outcome.winner, !outcome.winner.bgr, favourite.fit);
    const Trial::Outcome order = trial.hold({outcome.winner, swapped});
    outcome = {order.winner, order.close_rival ? order.close_rival : outcome.close_rival};
  }
  std::string verdict = "clear winner";
  if (outcome.close_rival) {
    verdict = outcome.close_rival->bgr != outcome.winner.bgr
                  ? fmt::format("a close call with {}", outcome.close_rival->bgr ? "BGR" : "RGB")
                  : "a close call with " + describe(*outcome.close_rival);
    if (outcome.winner == favourite) verdict += ", so the family's usual choice stands";
  }
  if (!trial.saw_anything()) verdict = "nothing was detected, so the family's usual choice stands";
  return {outcome.winner, "trial", outcome.close_rival.has_value(),
          fmt::format("tried on {} image{}: {}", trial.images_used(), trial.images_used() == 1 ? "" : "s", verdict)};
}

PreprocessChoice choose_for_images(const Detector& detector, const PreprocessOptions& typed, const ImageSet& images,
                                   bool can_try, const Workers& workers, Warnings& warnings) {
  const PixelFormat& format = detector.input.format;
  const Size size = detector.input.size;
  const bool takes_bytes = format.takes_bytes();
  Preprocess usual = detector.head ? detector.head->convention : conventions::unit;
  if (takes_bytes) usual = conventions::arranged(conventions::bytes, usual.bgr, usual.fit);
  if (takes_bytes && format.dtype == DType::int8) usual.mean = {128, 128, 128};
  std::optional<Preprocess> stored;
  if (!takes_bytes && is_ultralytics_export(detector.source)) {
    const bool stretches = detector.head && detector.head->summary.family == "detr";
    stored = conventions::arranged(conventions::unit, false, stretches ? Fit::stretch : Fit::letterbox);
  }
  if (const PreprocessOptions own = stored_description(detector.source).preprocess; gives_scaling(own))
    stored = with_flags(usual, own, size);

  const PreprocessOptions flags = overruled(detector.described.preprocess, typed);
  const Preprocess start = with_flags(stored.value_or(usual), flags, size);
  if (gives_scaling(flags)) warn_of_unit_flags(start, warnings);
  if (gives_scaling(flags) || (stored && (flags.bgr || flags.fit))) {
    if (gives_scaling(typed) || typed.bgr || typed.fit) return {start, "flags", false, "from the flags"};
    return {start, "description", false, "from the description"};
  }
  if (stored) return {start, "metadata", false, "from the model's metadata"};
  const bool scaling_open = !takes_bytes;
  const bool order_open = !flags.bgr && format.channels == 3;
  if (detector.head && can_try && !images.empty() && (scaling_open || order_open)) {
    return try_conventions(detector, start, scaling_open, order_open, images, workers);
  }
  if (!detector.head && !images.empty()) {
    warnings.push_back(fmt::format(
        "the preprocessing cannot be tried on an unknown head, and \"{}\" is a guess: if it is wrong, so are "
        "the results. Set it with --mean, --std, --bgr and --fit",
        describe(start)));
  }
  return {start, "family", false, detector.head ? "usual for this family; not tried" : "a guess; not tried"};
}

}  // namespace

ImageSet images_to_try(const std::vector<ImageSource>& sources, const Workers& workers, Warnings& warnings) {
  return sources.empty() ? ImageSet{} : draw_images(find_images(sources), most_trial_images, workers, warnings);
}

PreprocessChoice choose_preprocess(const Detector& detector, const PreprocessOptions& typed, const ImageSet& images,
                                   const Workers& workers, Warnings& warnings) {
  const InputData* data = detector.input.data.get();
  if (!detector.input.takes_pixels() || (data && !data->uses_images()))
    return {{.std = {1, 1, 1}, .fit = Fit::stretch, .size = detector.input.size}, "none", false, "fed with arrays"};
  if (!data) return choose_for_images(detector, typed, images, true, workers, warnings);
  const Feed& own = *data->feed("");
  const PreprocessOptions flags = own.images().empty() ? typed : overruled(typed, own.scaling());
  return choose_for_images(detector, flags, images, data->has_pictures(), workers, warnings);
}

}  // namespace detquant
