// Input of the wrong magnitude is fatal, and one image shows that. All other choices cost a few points at most, and on
// one scene or one kind of photo a wrong one often does better. So they need a wide lead over many scenes and classes.
#include "detector/trial/choose_scaling.hpp"

#include <cmath>

#include "data/images/preprocess_text.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

/// A scaling with less than this share of another's recurrence is of the wrong magnitude.
constexpr double hopeless_share = 0.25;
/// About one sure detection.
constexpr double least_recurrence = 0.3;
constexpr double objects_to_compare = 5;  // A wrong magnitude shows on very few.
constexpr std::size_t fewest_scenes = 8;  // On fewer, a wrong choice often leads by chance.
/// As a share of the favourite's recurrence. Wrong choices lead by up to a tenth on photos of one kind.
constexpr double least_lead = 0.15;
constexpr double least_standard_errors = 2.5;  // More than the usual 2, since several rivals are tried.
/// A rival within this share of the favourite makes a close call.
constexpr double close_share = 0.05;

class ScalingTrial {
 public:
  ScalingTrial(Trial& trial, std::size_t reading, const Preprocess& favourite)
      : winner(favourite), trial_(trial), reading_(reading) {}

  Preprocess winner;
  std::optional<Preprocess> close_rival;

  bool is_hopeless_beside(const Preprocess& rival) {
    const std::size_t count = trial_.images_for(objects_to_compare, reading_, rival);
    return recurrence(rival, count) >= least_recurrence &&
           recurrence(winner, count) < hopeless_share * recurrence(rival, count);
  }

  /// With no favourite, any lead will do.
  void take_best(const std::vector<Preprocess>& rivals) {
    const std::size_t count = std::max(trial_.varied_images(), std::min(fewest_scenes, trial_.size()));
    for (const Preprocess& rival : rivals) {
      if (recurrence(rival, count) > recurrence(winner, count)) winner = rival;
    }
  }

  void challenge(const std::vector<Preprocess>& rivals) {
    const std::size_t count = trial_.varied_images();
    if (count < fewest_scenes) return;
    const Preprocess favourite = winner;
    for (const Preprocess& rival : rivals) {
      // Each look at more images takes as long as all before it, so a rival must stay in reach of the lead it needs.
      const auto lead_on = [&](std::size_t some) {
        return recurrence(rival, std::min(some, count)) / recurrence(favourite, std::min(some, count)) - 1;
      };
      if (rival == favourite || lead_on(fewest_scenes / 2) < -least_lead || lead_on(fewest_scenes) < -close_share)
        continue;
      if (lead_on(fewest_scenes) < close_share || lead_on(2 * fewest_scenes) < 2 * close_share ||
          !clearly_beats(rival, favourite, count)) {
        close_rival = rival;
      } else if (recurrence(rival, count) > recurrence(winner, count)) {
        winner = rival;
      }
    }
    if (winner != favourite) close_rival.reset();
  }

 private:
  double recurrence(const Preprocess& preprocess, std::size_t count) {
    return trial_.total(reading_, preprocess, count).total_recurrence();
  }

  bool clearly_beats(const Preprocess& rival, const Preprocess& favourite, std::size_t count) {
    const double lead = recurrence(rival, count) - recurrence(favourite, count);
    const std::span<const Behaviour> own = trial_.by_image(reading_, rival, count);
    const std::span<const Behaviour> other = trial_.by_image(reading_, favourite, count);
    double scatter = 0;
    for (std::size_t image = 0; image < count; ++image)
      scatter += std::pow(own[image].total_recurrence() - other[image].total_recurrence() - lead / count, 2);
    return trial_.total(reading_, rival, count).passes() && lead > least_lead * recurrence(favourite, count) &&
           lead > least_standard_errors * std::sqrt(scatter * count / (count - 1)) &&
           leads_beyond_one_class(rival, favourite, count);
  }

  bool leads_beyond_one_class(const Preprocess& rival, const Preprocess& favourite, std::size_t count) {
    Behaviour own = trial_.total(reading_, rival, count);
    Behaviour other = trial_.total(reading_, favourite, count);
    if (trial_.proposer.head(reading_).summary.classes == 1) return true;
    const int commonest = std::ranges::max_element(own.recurrence, {}, [](auto entry) { return entry.second; })->first;
    own.recurrence.erase(commonest);
    other.recurrence.erase(commonest);
    return own.total_recurrence() > std::max(least_recurrence, (1 + least_lead) * other.total_recurrence());
  }

  Trial& trial_;
  std::size_t reading_;
};

std::vector<Preprocess> of_like_magnitude(const KnownPreprocess& known, const Preprocess& like) {
  std::vector<Preprocess> scalings = scalings_to_try(known);
  std::erase_if(scalings, [&](const Preprocess& one) { return !conventions::same_magnitude(one, like); });
  return scalings;
}

Preprocess with_other_order(const Preprocess& preprocess) {
  return conventions::arranged(preprocess, !preprocess.bgr, preprocess.fit);
}

/// A letterbox in the middle and one in the corner show the model the same.
Preprocess with_other_fit(const Preprocess& preprocess) {
  return conventions::arranged(preprocess, preprocess.bgr,
                               preprocess.fit == Fit::stretch ? Fit::letterbox : Fit::stretch);
}

std::string verdict_of(const ScalingTrial& scaling, const Trial& trial, const Preprocess& favourite, bool saw_objects) {
  if (scaling.winner != favourite) return "clearly better than " + describe(favourite);
  if (!saw_objects) return "too little was detected, so the family's usual choice stands";
  if (trial.varied_images() < fewest_scenes) return "it works, and they are too few or too alike to rank the others";
  if (!scaling.close_rival) return "clear winner";
  const Preprocess& rival = *scaling.close_rival;
  const std::string name = rival.bgr != favourite.bgr   ? (rival.bgr ? "BGR" : "RGB")
                           : rival.fit != favourite.fit ? std::string(name_of(rival.fit))
                                                        : describe(rival);
  return fmt::format("a close call with {}, so the family's usual choice stands", name);
}

}  // namespace

std::vector<Preprocess> scalings_to_try(const KnownPreprocess& known) {
  const Preprocess& own = known.choice.preprocess;
  std::vector<Preprocess> scalings{own};
  for (Preprocess scaling : known.possible_scalings) {
    scaling = conventions::arranged(scaling, own.bgr, own.fit);
    scaling.size = own.size;
    if (scaling != own) scalings.push_back(scaling);
  }
  return scalings;
}

PreprocessChoice choose_scaling(Trial& trial, std::size_t reading, const KnownPreprocess& known,
                                const std::optional<Preprocess>& working) {
  const Preprocess& favourite = known.choice.preprocess;
  if (known.choice.source == "flags" || known.choice.source == "description") return known.choice;
  ScalingTrial scaling(trial, reading, favourite);
  const bool is_wrong_magnitude =
      working && !conventions::same_magnitude(*working, favourite) && scaling.is_hopeless_beside(*working);
  if (!is_wrong_magnitude && known.choice.source != "family") return known.choice;

  if (is_wrong_magnitude) {
    scaling.winner = *working;
    // It is not the family's usual model, so what is usual says nothing of the rest either.
    if (known.choice.source == "family") scaling.take_best(of_like_magnitude(known, *working));
    if (known.order_open) scaling.take_best({with_other_order(scaling.winner)});
  } else if (working) {
    scaling.challenge(of_like_magnitude(known, favourite));
    if (known.order_open) scaling.challenge({with_other_order(scaling.winner)});
  }
  if (working && known.fit_open) scaling.challenge({with_other_fit(scaling.winner)});
  const std::size_t images = trial.images_used();
  const bool is_close = scaling.close_rival || (scaling.winner == favourite && trial.varied_images() < fewest_scenes);
  return {scaling.winner, "trial", is_close,
          fmt::format("tried on {} image{}: {}", images, images == 1 ? "" : "s",
                      verdict_of(scaling, trial, favourite, working.has_value()))};
}

}  // namespace detquant
